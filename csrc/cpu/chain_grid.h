// The edit costs of two plain token lists, a vector of cells at a time, for PrunedSearch.
//
//   E[i][j] = min(E[i-1][j-1] + (a[i] == b[j] ? 0 : substitution), E[i-1][j] + gap, E[i][j-1] + gap,
//                 E[i-k][j-1] if the k words up to a[i] spell b[j], E[i-1][j-k] if those up to b[j] spell
//                 a[i])
//
// A row stores E[i][j] - gap * j, which turns the insertions into a running minimum.
#pragma once

#include <tuple>

#include "cpu/compounds.h"
#include "cpu/pruned_search.h"

namespace alignd::cpu::wer {

class ChainGrid {
 public:
  using Cost = int32_t;
  using Symbols = std::span<const int32_t>;

  Cost gap = 1;
  std::vector<Place> rows, columns;

  // The runs are in order of their ends.
  void reset(Scoring scoring, Symbols a, Symbols b, std::span<const Run> a_runs,
             std::span<const Run> b_runs) {
    scoring_ = scoring, gap = gap_cost(scoring), substitution_ = substitution_cost(scoring);
    lay_out(a, a_runs, a_, rows);
    lay_out(b, b_runs, b_, columns);
    a_runs_ = a_runs;
    b_runs_.assign(b_runs.begin(), b_runs.end());
    b_words_.clear();
    for (int32_t j = 1; !a_runs.empty() && j <= std::ssize(b); ++j) b_words_.push_back({b_[j], j, 1});
    for (auto* runs : {&b_runs_, &b_words_}) std::sort(runs->begin(), runs->end(), by_symbol);
  }

  double cost(Cost value, int32_t column) const { return double(value) + gap * column; }

  std::pair<int32_t, int32_t> fill(int32_t i, const Row<Cost>* table, const Goal<ChainGrid>& goal,
                                   Cost* values) const {
    const int32_t stop = goal.cell.column + 1;
    int32_t begin = 0, end = 0;
    if (i == 0) {
      values[end++] = 0;
    } else if (const Row<Cost>& above = table[i - 1]; !above.empty() && above.begin < stop) {
      begin = above.begin, end = std::min(above.end + 1, stop);
      come_down(above, a_[i], begin, end, values);
    }
    for_each_compound(i, table, 0, stop, [&](Cell from, int32_t j) {
      if (begin == end) begin = end = j;
      while (begin > j) values[--begin] = kFar;
      while (end <= j) values[end++] = kFar;
      values[j] = std::min(values[j], table[from.row][from.column] - gap * (j - from.column));
    });
    if (begin == end) return {0, 0};
    running_minimum(values + begin, end - begin);
    for (const Cost last = values[end - 1]; end < stop && goal.admits(i, end, last);) values[end++] = last;
    return {begin, end};
  }

  Cell step_back(Cell cell, const Row<Cost>* table, std::vector<Step>& steps) const {
    const auto [i, j] = cell;
    const auto leads_here = [&](Cell from, Cost price) {
      return from.row >= 0 && from.column >= 0 &&
             table[from.row][from.column] + price - gap * (cell.column - from.column) ==
                 table[cell.row][cell.column];
    };
    const auto take = [&](Edit edit, Cell from) {
      steps.push_back({int32_t(edit), from.row, cell.row, from.column, cell.column});
      return from;
    };
    const bool same = a_[i] == b_[j];
    for (const Edit edit : kPreference[int(scoring_)]) {
      if (edit == (same ? Edit::kSubstitution : Edit::kHit)) continue;
      const Cell from{i - (edit != Edit::kInsertion), j - (edit != Edit::kDeletion)};
      const Cost price = edit == Edit::kHit ? 0 : edit == Edit::kSubstitution ? substitution_ : gap;
      if (leads_here(from, price)) return take(edit, from);
    }
    // As in kaldialign, a compound is taken only where nothing else is as cheap. A cell has at most one.
    Cell start{};
    for_each_compound(i, table, j, j + 1, [&](Cell from, int32_t) { start = from; });
    return take(Edit::kHit, start);
  }

 private:
  using V = Vector<Cost>;
  static constexpr Cost kFar = Row<Cost>::kFar;
  static constexpr int kWidth = kLanes<Cost>;
  static constexpr Edit kPreference[3][4] = {
      {Edit::kDeletion, Edit::kSubstitution, Edit::kInsertion, Edit::kHit},
      {Edit::kInsertion, Edit::kDeletion, Edit::kSubstitution, Edit::kHit},
      {Edit::kSubstitution, Edit::kHit, Edit::kInsertion, Edit::kDeletion},
  };

  static bool by_symbol(const Run& x, const Run& y) {
    return std::tie(x.symbol, x.end) < std::tie(y.symbol, y.end);
  }

  static void lay_out(Symbols symbols, std::span<const Run> runs, std::vector<int32_t>& padded,
                      std::vector<Place>& places) {
    padded.assign(symbols.size() + 1 + kWidth, -1);
    std::copy(symbols.begin(), symbols.end(), padded.begin() + 1);
    places.assign(1, {0, 0, 1});
    auto run = runs.begin();
    for (int32_t i = 1; i <= std::ssize(symbols); ++i) {
      int32_t fewest = places.back().fewest;
      for (; run != runs.end() && run->end == i; ++run) {
        Place& start = places[i - run->length];
        fewest = std::min(fewest, start.fewest);
        start.last_use = i;
      }
      places.push_back({fewest + 1, i, i + 1});
    }
  }

  void come_down(const Row<Cost>& above, int32_t symbol, int32_t begin, int32_t end, Cost* values) const {
    const V hit = V{} - gap, miss = hit + substitution_, deletion = V{} + gap;
    const Cost* up = above.address(begin);
    const int32_t* symbols = b_.data();
    for (int32_t j = begin; j < end; j += kWidth, up += kWidth) {
      const V diagonal = load<V>(up - 1) + (load<V>(symbols + j) == symbol ? hit : miss);
      store(values + j, smaller(diagonal, load<V>(up) + deletion));
    }
  }

  template <int Half = 1>
  static ALIGND_INLINE V running_minimum(V v) {
    if constexpr (Half == kWidth) {
      return v;
    } else {
      const V before = shuffle(v, v, [](int i, int) { return i & Half ? (i & -Half) - 1 : i; });
      return running_minimum<2 * Half>(smaller(v, before));
    }
  }

  static void running_minimum(Cost* values, int32_t count) {
    V so_far = V{} + kFar;
    for (int32_t j = 0; j < count; j += kWidth) {
      const V own = running_minimum(load<V>(values + j));
      store(values + j, smaller(own, so_far));
      so_far = smaller(so_far, shuffle(own, own, [](int, int n) { return n - 1; }));
    }
  }

  // Calls visit(from, j) for each compound that leads from a kept cell to row i and a column in [begin, end).
  template <class Visit>
  void for_each_compound(int32_t i, const Row<Cost>* table, int32_t begin, int32_t end, Visit visit) const {
    const auto spelling = [&](const std::vector<Run>& runs, int32_t symbol, int32_t row) {
      const Row<Cost>& from = table[row];
      const int32_t stop = std::min(end, from.end + CompoundFinder::kLongestRun);
      auto run =
          std::lower_bound(runs.begin(), runs.end(), Run{symbol, std::max(begin, from.begin), 0}, by_symbol);
      for (; run != runs.end() && run->symbol == symbol && run->end < stop; ++run) {
        if (from[run->end - run->length] != kFar) visit(Cell{row, run->end - run->length}, run->end);
      }
    };
    auto run = std::partition_point(a_runs_.begin(), a_runs_.end(), [&](const Run& r) { return r.end < i; });
    for (; run != a_runs_.end() && run->end == i; ++run) spelling(b_words_, run->symbol, i - run->length);
    if (i > 0 && !b_runs_.empty()) spelling(b_runs_, a_[i], i - 1);
  }

  Scoring scoring_ = Scoring::kKaldi;
  Cost substitution_ = 1;
  std::vector<int32_t> a_, b_;  // the symbol that leads to each place
  std::span<const Run> a_runs_;
  std::vector<Run> b_runs_, b_words_;  // by symbol, then by end
};

}  // namespace alignd::cpu::wer
