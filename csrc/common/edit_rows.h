// One step from a row of edit distances to the next, for a beam search.
//
// With `last` the row of n symbols against each prefix of b, the row after one more symbol c is
//   new[0] = n + 1,   new[j] = min(new[j-1] + 1, last[j] + 1, last[j-1] + (c != b[j-1])).
// Nothing is assumed of `last` or n, so these steps cannot be bit-parallel.
//
// A *reduction* of the new row is its last cell or its least. Either is the least, over j, of the cost of
// entering cell j from `last` plus the cost of the way on from there. A match saves at most 1, so all
// candidates for c get the same *base*, but for the *savers*, which get one less.
#pragma once

#include "common/integers.h"

namespace alignd {

// For int32 or vectors of it. A cell stops at the largest int32, so callers can use that for infinity.
template <class Cell>
ALIGND_INLINE Cell add_cost(Cell cell, Cell cost) {
  return smaller(cell, INT32_MAX - cost) + cost;
}

// The cost of entering a cell from last[j-1] or last[j].
ALIGND_INLINE int32_t entry_cost(int32_t diagonal, int32_t above, bool match) {
  return smaller(add_cost(above, 1), add_cost<int32_t>(diagonal, !match));
}

// A batch of steps. `symbols` has a column for each candidate; `counts` and `ended` have one.
struct Steps {
  IntegerRows last, symbols, counts, ended, b;
  const int64_t* b_lengths;
  int64_t size;

  ALIGND_INLINE int32_t first_cell(int64_t i) const { return add_cost(saturate(counts.row(i)[0]), 1); }
  ALIGND_INLINE bool has_ended(int64_t i) const { return ended.row(i)[0] != 0; }
};

struct Reduction {
  bool least;      // the least cell rather than the last
  bool has_blank;  // a candidate that takes no step
  int64_t blank;

  // The result by way of cell j of m, which costs `cell`.
  ALIGND_INLINE int32_t from(int32_t cell, int32_t j, int32_t m) const {
    return add_cost(cell, (m - j) * !least);
  }

  // The base is the least of these and of the result from new[0].
  ALIGND_INLINE int32_t unmatched(int32_t diagonal, int32_t above, int32_t j, int32_t m) const {
    return from(entry_cost(diagonal, above, false), j, m);
  }

  // Whether b[j-1] is a saver.
  ALIGND_INLINE bool saves(int32_t diagonal, int32_t j, int32_t m, int32_t base) const {
    return from(diagonal, j, m) < base;
  }

  ALIGND_INLINE bool is_blank(int64_t symbol) const { return has_blank && symbol == blank; }
};

}  // namespace alignd
