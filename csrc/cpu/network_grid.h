// The edit costs of two networks, for PrunedSearch.
//
// A cell whose row or column is a join costs the least of its two sources. Any other is reached by a diagonal
// move, an insertion or a deletion, preferred in that order. sclite charges 0.001 for passing an `@` and adds
// in single precision, so rounding settles some of its ties; costs are floats here to settle them alike.
#pragma once

#include "cpu/network.h"

namespace alignd::cpu::wer {

class NetworkGrid {
 public:
  using Cost = float;

  Cost gap = 1;
  std::vector<Place> rows, columns;

  // Returns whether either text has any markup.
  bool reset(const Method& method, const Words& a, const Words& b, Interner<Word>& symbols) {
    const bool sclite = method.scoring == Scoring::kSclite;
    gap = gap_cost(method.scoring), substitution_ = substitution_cost(method.scoring);
    unpaired_ = {gap, sclite ? 2.f : 0.f, sclite ? 0.001f : 0.f};
    symbols.reset(a.size() + b.size());
    const bool a_marked = a_.read(a, method.fragments, symbols, rows);
    const bool b_marked = b_.read(b, method.fragments, symbols, columns);
    horizon_.clear();
    int32_t farthest = 0;
    for (const Place& place : columns) horizon_.push_back(farthest = std::max(farthest, place.last_use));
    return a_marked || b_marked;
  }

  double cost(Cost value, int32_t) const { return value; }

  std::pair<int32_t, int32_t> fill(int32_t i, const Row<Cost>* table, const Goal<NetworkGrid>& goal,
                                   Cost* values) const {
    const Arc& a = a_.arcs[i];
    const Row<Cost> none;
    const Row<Cost>& above = i > 0 ? table[a.from] : none;
    const int32_t stop = goal.cell.column + 1;
    if (a.kind == Arc::kJoin) return join(above, table[a.or_from], stop, values);
    if (i > 0 && above.empty()) return {0, 0};
    const int32_t begin = above.begin;
    int32_t end = std::min(stop, i > 0 ? horizon_[above.end - 1] + 1 : 1);
    const auto left = [&](int32_t j) { return j >= begin ? values[j] : kFar; };
    const Cost deletion = unpaired_[a.kind];
    for (int32_t j = begin; j < end; ++j) {
      const Arc& b = b_.arcs[j];
      if (j == 0) {
        values[0] = i > 0 ? above[0] + deletion : 0;
      } else if (b.kind == Arc::kJoin) {
        values[j] = std::min(left(b.from), left(b.or_from));
      } else {
        const Cost from_above = std::min(above[b.from] + pair_cost(a, b), above[j] + deletion);
        values[j] = std::min(from_above, left(b.from) + unpaired_[b.kind]);
      }
      if (horizon_[j] >= end && goal.admits(i, j, values[j])) end = std::min(stop, horizon_[j] + 1);
    }
    return {begin, end};
  }

  Cell step_back(Cell cell, const Row<Cost>* table, std::vector<Step>& steps) const {
    const auto [i, j] = cell;
    const Arc &a = a_.arcs[i], &b = b_.arcs[j];
    const Cost here = table[i][j];
    if (a.kind == Arc::kJoin) return {table[a.from][j] == here ? a.from : a.or_from, j};
    if (b.kind == Arc::kJoin) return {i, table[i][b.from] == here ? b.from : b.or_from};
    if (table[a.from][b.from] + pair_cost(a, b) == here) {
      const Edit edit = matches(a, b) ? Edit::kHit : Edit::kSubstitution;
      steps.push_back({int32_t(edit), a.token, a.token + 1, b.token, b.token + 1});
      return {a.from, b.from};
    }
    const auto unless_optional = [](const Arc& arc, Edit edit) {
      return int32_t(arc.kind == Arc::kOptional ? Edit::kHit : edit);
    };
    if (j > 0 && table[i][b.from] + unpaired_[b.kind] == here) {
      if (b.has_word()) steps.push_back({unless_optional(b, Edit::kInsertion), 0, 0, b.token, b.token + 1});
      return {i, b.from};
    }
    if (a.has_word()) steps.push_back({unless_optional(a, Edit::kDeletion), a.token, a.token + 1, 0, 0});
    return {a.from, j};
  }

 private:
  static constexpr Cost kFar = Row<Cost>::kFar;

  static bool is_part_of(const Arc& fragment, std::string_view word) {
    const std::string_view part = fragment.spelling;
    return fragment.part == Arc::kEnding ? word.ends_with(part.substr(1))
                                         : word.starts_with(part.substr(0, part.size() - 1));
  }

  static bool matches(const Arc& a, const Arc& b) {
    if (a.part != Arc::kWhole) return is_part_of(a, b.spelling);
    return b.part != Arc::kWhole ? is_part_of(b, a.spelling) : a.symbol == b.symbol;
  }

  Cost pair_cost(const Arc& a, const Arc& b) const {
    return !a.has_word() || !b.has_word() ? kFar : matches(a, b) ? 0 : substitution_;
  }

  static std::pair<int32_t, int32_t> join(const Row<Cost>& x, const Row<Cost>& y, int32_t stop,
                                          Cost* values) {
    const int32_t begin = x.empty() ? y.begin : y.empty() ? x.begin : std::min(x.begin, y.begin);
    const int32_t end = std::min(stop, std::max(x.end, y.end));
    for (int32_t j = begin; j < end; ++j) values[j] = std::min(x[j], y[j]);
    return {begin, end};
  }

  Network a_, b_;
  Cost substitution_ = 1;
  std::array<Cost, 3> unpaired_{};  // by Arc::Kind
  std::vector<int32_t> horizon_;    // per column, the last one that it or any before it leads to
};

}  // namespace alignd::cpu::wer
