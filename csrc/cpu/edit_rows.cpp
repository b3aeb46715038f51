// The recurrences are in common/edit_rows.h.
#include "cpu/edit_rows.h"

#include "cpu/simd.h"

namespace alignd::cpu {
namespace {

using Cells = Vector<int32_t>;
constexpr int kCells = kLanes<int32_t>;

void repeat_last(std::span<int32_t> row, int64_t last) {
  std::fill(row.begin() + last + 1, row.end(), row[last]);
}

// Lets each lane be reached by insertions from those below it. The first `By` of them are done.
template <int By = 1>
ALIGND_INLINE Cells insert_within(Cells cells) {
  if constexpr (By == kCells) {
    return cells;
  } else {
    // The lowest lanes get themselves, which changes nothing.
    const Cells below = shuffle(cells, cells, [](int i, int) { return i < By ? i : i - By; });
    return insert_within<2 * By>(smaller(cells, add_cost(below, splat<Cells>(By))));
  }
}

// cells[j] = min(cells[j], cells[j - 1] + 1), from the left.
void insert_along(int32_t* cells, int64_t count) {
  Cells ramp, before = splat<Cells>(INT32_MAX);
  for (int lane = 0; lane < kCells; ++lane) ramp[lane] = lane + 1;
  int64_t j = 0;
  for (; j + kCells <= count; j += kCells) {
    const Cells done = smaller(insert_within(load<Cells>(cells + j)), add_cost(before, ramp));
    store(cells + j, done);
    before = shuffle(done, done, [](int, int n) { return n - 1; });
  }
  for (int32_t cell = before[0]; j < count; ++j) cells[j] = cell = smaller(cells[j], add_cost(cell, 1));
}

// Whether the symbols count up by one, as a vocabulary does. They may wrap around.
template <class Symbol>
bool is_range(std::span<const Symbol> symbols) {
  std::make_unsigned_t<Symbol> next = symbols[0], differing = 0;
  for (const Symbol symbol : symbols) differing |= symbol ^ next++;
  return differing == 0;
}

}  // namespace

void EditRows::whole(const IntegerRow& a, const IntegerRow& b, std::span<int32_t> row) {
  column_.write(wide_.b(b), wide_.a(a), row.data());
  repeat_last(row, b.length);
}

void EditRows::step(const Steps& steps, int64_t i, std::span<int32_t> row) {
  const int64_t m = steps.b_lengths[i];
  const int32_t* last = last_(steps.last.row(i, m + 1)).data();
  if (steps.has_ended(i)) {
    std::copy_n(last, m + 1, row.data());
  } else {
    row[0] = steps.first_cell(i);
    with_symbols(steps, i, [&](auto symbols, auto b) {
      const auto symbol = symbols[0];
      for (int64_t j = 1; j <= m; ++j) row[j] = entry_cost(last[j - 1], last[j], b[j - 1] == symbol);
    });
    insert_along(row.data(), m + 1);
  }
  repeat_last(row, m);
}

void EditRows::reduce(const Steps& steps, const Reduction reduction, int64_t i, std::span<int32_t> results) {
  if (results.empty()) return;
  const int32_t m = steps.b_lengths[i], *last = last_(steps.last.row(i, m + 1)).data();
  int32_t without_step = last[m];
  for (int32_t j = reduction.least ? 0 : m; j < m; ++j) without_step = smaller(without_step, last[j]);
  if (steps.has_ended(i)) return std::fill(results.begin(), results.end(), without_step);

  int32_t base = reduction.from(steps.first_cell(i), 0, m);
  for (int32_t j = 1; j <= m; ++j) base = smaller(base, reduction.unmatched(last[j - 1], last[j], j, m));
  std::fill(results.begin(), results.end(), base);

  with_symbols(steps, i, [&]<class Symbol>(std::span<const Symbol> symbols, std::span<const Symbol> b) {
    int64_t *savers = savers_.reserve(m), count = 0;
    for (int32_t j = 1; j <= m; ++j) {
      savers[count] = b[j - 1];
      count += reduction.saves(last[j - 1], j, m, base);
    }
    if (count > 0 && is_range(symbols)) {
      for (int64_t s = 0; s < count; ++s) {
        const std::make_unsigned_t<Symbol> k = uint64_t(savers[s]) - symbols[0];
        if (k < results.size()) results[k] = base - 1;
      }
    } else if (count > 0) {
      saver_set_.reset(count);
      for (int64_t s = 0; s < count; ++s) saver_set_.add(savers[s]);
      for (size_t k = 0; k < symbols.size(); ++k)
        results[k] -= saver_set_.find(symbols[k]) < saver_set_.size();
    }
    for (size_t k = 0; reduction.has_blank && k < symbols.size(); ++k)
      results[k] = reduction.is_blank(symbols[k]) ? without_step : results[k];
  });
}

}  // namespace alignd::cpu
