// The recurrences are in common/edit_rows.h.
#include "cpu/edit_rows.h"

namespace alignd::cpu {
namespace {

// Up to this many passes over the candidates are faster than looking each one up.
constexpr int64_t kFewSavers = 12;

void repeat_last(std::span<int32_t> row, int64_t last) {
  std::fill(row.begin() + last + 1, row.end(), row[last]);
}

void set_where(std::span<const int64_t> symbols, int64_t symbol, int32_t value, int32_t* results) {
  for (size_t k = 0; k < symbols.size(); ++k) results[k] = symbols[k] == symbol ? value : results[k];
}

}  // namespace

void EditRows::whole(const IntegerRow& a, const IntegerRow& b, std::span<int32_t> row) {
  column_.write(b_(b), a_(a), row.data());
  repeat_last(row, b.length);
}

void EditRows::step(const Steps& steps, int64_t i, std::span<int32_t> row) {
  const int64_t m = steps.b_lengths[i];
  const int64_t* last = last_(steps.last.row(i, m + 1)).data();
  if (steps.has_ended(i)) {
    std::transform(last, last + m + 1, row.data(), [](int64_t cell) { return saturate(cell); });
  } else {
    const int64_t *b = b_(steps.b.row(i, m)).data(), symbol = steps.symbols.row(i)[0];
    // Apart from the chain of insertions, so that this loop runs on vectors.
    for (int64_t j = 1; j <= m; ++j) row[j] = saturate(entry_cost(last[j - 1], last[j], b[j - 1] == symbol));
    int64_t cell = row[0] = saturate(steps.first_cell(i));
    for (int64_t j = 1; j <= m; ++j) row[j] = cell = std::min<int64_t>(cell + 1, row[j]);
  }
  repeat_last(row, m);
}

void EditRows::reduce(const Steps& steps, const Reduction& given, int64_t i, std::span<int32_t> results) {
  const Reduction reduction = given;
  const int64_t m = steps.b_lengths[i];
  const int64_t* last = last_(steps.last.row(i, m + 1)).data();
  const auto without_step = [&] {
    int64_t result = last[m];
    for (int64_t j = reduction.least ? 0 : m; j < m; ++j) result = smaller(result, last[j]);
    return int32_t(saturate(result));
  };
  if (steps.has_ended(i)) return std::fill(results.begin(), results.end(), without_step());

  int64_t base = steps.first_cell(i) + reduction.way_on(0, m);
  for (int64_t j = 1; j <= m; ++j) base = smaller(base, reduction.unmatched(last[j - 1], last[j], j, m));
  std::fill(results.begin(), results.end(), int32_t(saturate(base)));

  const IntegerRow b = steps.b.row(i, m);
  int64_t *savers = savers_.reserve(m), count = 0;
  for (int64_t j = 1; j <= m; ++j) {
    if (reduction.saves(last[j - 1], j, m, base)) savers[count++] = b[j - 1];
  }
  const std::span<const int64_t> symbols = a_(steps.symbols.row(i));
  const int32_t saved = saturate(base - 1);
  if (count <= kFewSavers) {
    for (int64_t s = 0; s < count; ++s) set_where(symbols, savers[s], saved, results.data());
  } else {
    many_savers_.reset(count);
    for (int64_t s = 0; s < count; ++s) many_savers_.add(savers[s]);
    for (size_t k = 0; k < symbols.size(); ++k) {
      if (many_savers_.find(symbols[k]) < many_savers_.size()) results[k] = saved;
    }
  }
  if (reduction.has_blank) set_where(symbols, reduction.blank, without_step(), results.data());
}

}  // namespace alignd::cpu
