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

// Cells are added in 64 bits, and whatever is read or written stops at the ends of int32.
ALIGND_INLINE int64_t saturate(int64_t cell) {
  return larger<int64_t>(INT32_MIN, smaller<int64_t>(INT32_MAX, cell));
}

// The cost of entering a cell from last[j-1] or last[j].
ALIGND_INLINE int64_t entry_cost(int64_t diagonal, int64_t above, bool match) {
  return smaller(saturate(above) + 1, saturate(diagonal) + !match);
}

// A batch of steps. `symbols` has a column for each candidate; `counts` and `ended` have one.
struct Steps {
  IntegerRows last, symbols, counts, ended, b;
  const int64_t* b_lengths;
  int64_t size;

  ALIGND_INLINE int64_t first_cell(int64_t i) const { return saturate(counts.row(i)[0]) + 1; }
  ALIGND_INLINE bool has_ended(int64_t i) const { return ended.row(i)[0] != 0; }
};

struct Reduction {
  bool least;      // the least cell rather than the last
  bool has_blank;  // a candidate that takes no step
  int64_t blank;

  // From cell j of m on, by insertions.
  ALIGND_INLINE int64_t way_on(int64_t j, int64_t m) const { return least ? 0 : m - j; }

  // The base is the least of these and of new[0] + way_on(0, m).
  ALIGND_INLINE int64_t unmatched(int64_t diagonal, int64_t above, int64_t j, int64_t m) const {
    return entry_cost(diagonal, above, false) + way_on(j, m);
  }

  // Whether b[j-1] is a saver.
  ALIGND_INLINE bool saves(int64_t diagonal, int64_t j, int64_t m, int64_t base) const {
    return saturate(diagonal) + way_on(j, m) < base;
  }

  ALIGND_INLINE bool is_blank(int64_t symbol) const { return has_blank && symbol == blank; }
};

}  // namespace alignd
