// Levenshtein distance, many rows at a time (Myers 1999, in Hyyrö's block form).
//
// With E[i][j] the distance between i reference and j hypothesis symbols, neighbouring cells differ by -1, 0
// or 1. A *stripe* is up to a mask of rows; one column of it is two masks of vertical differences. A *carry*
// is the horizontal difference E[i][j] - E[i][j-1] on the row between two stripes.
#pragma once

#include "common/numeric.h"

namespace alignd {

enum class Edit : uint8_t { kHit, kSubstitution, kDeletion, kInsertion };

// Neither side of a pair may have more tokens, or more bytes.
inline constexpr int64_t kLongestEditInput = INT32_MAX - 256;

inline constexpr int kStripe = 64;

// Bit 0 for +1, bit 1 for -1.
using Carry = uint8_t;
inline constexpr Carry kCarryUp = 1;
ALIGND_INLINE int carry_value(Carry carry) { return (carry & 1) - (carry >> 1); }

template <class Mask>
struct BasicStripeColumn {
  Mask up = ~Mask{0};  // bit r: row r is one more than the row above
  Mask down = 0;       // one less

  // Moves to the next column, given the rows that match its symbol. Returns the carry below `last_row`.
  ALIGND_INLINE Carry advance(Mask matches, Carry above, int last_row) {
    const Mask above_up = above & 1, above_down = above >> 1;
    const Mask free = matches | above_down;
    const Mask level = (((free & up) + up) ^ up) | free | down;  // equal to the cell up and left
    const Mask right_up = down | ~(level | up), right_down = up & level;
    const Mask shifted_up = right_up << 1 | above_up;
    up = right_down << 1 | above_down | ~(level | shifted_up);
    down = shifted_up & level;
    return Carry((right_up >> last_row & 1) | (right_down >> last_row & 1) << 1);
  }
};
using StripeColumn = BasicStripeColumn<uint64_t>;

}  // namespace alignd
