// The last column of a whole edit distance table, 128 rows at a time.
//
// Unlike Levenshtein it has no band and does not number the symbols, which is most of the work for a short
// pair. A symbol is cut into *digits*. For each place, a table gives the rows that have a digit there, and
// the rows that match a symbol are those that match all of its digits. Places in which no two symbols differ
// are left out, so a vocabulary of up to 1,024 needs one, and of up to a million two.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "common/edit.h"
#include "cpu/buffer.h"
#include "cpu/stop.h"

namespace alignd::cpu {

class LastColumn {
 public:
  using Symbols = std::span<const int64_t>;

  int64_t distance(Symbols rows, Symbols columns) {
    int64_t cell = columns.size();
    for (const Stripe& stripe : sweep(rows, columns)) cell += count(stripe.up) - count(stripe.down);
    return cell;
  }

  // cells[i] becomes the distance between the first i rows and all the columns.
  void write(Symbols rows, Symbols columns, int32_t* cells) {
    const std::span<const Stripe> stripes = sweep(rows, columns);
    int32_t cell = *cells++ = columns.size();
    for (size_t top = 0; top < rows.size(); top += 64) {
      const Stripe& stripe = stripes[top / kHeight];
      uint64_t up = stripe.up >> top % kHeight, down = stripe.down >> top % kHeight;
      for (size_t r = std::min<size_t>(64, rows.size() - top); r > 0; --r, up >>= 1, down >>= 1)
        *cells++ = cell += int(up & 1) - int(down & 1);
    }
  }

 private:
  using Mask = __uint128_t;
  using Stripe = BasicStripeColumn<Mask>;
  static constexpr int kHeight = 128, kDigitBits = 10, kDigits = 1 << kDigitBits;

  static int count(Mask mask) { return std::popcount(uint64_t(mask)) + std::popcount(uint64_t(mask >> 64)); }
  static size_t entry(int64_t symbol, int place) {
    return place * kDigits + (uint64_t(symbol) >> place * kDigitBits) % kDigits;
  }

  // The stripes of the last column, with no bits set past the last row.
  std::span<const Stripe> sweep(Symbols rows, Symbols columns) {
    if (rows.empty()) return {};
    uint64_t differing = 0;
    for (const int64_t symbol : rows) differing |= symbol ^ rows[0];
    for (const int64_t symbol : columns) differing |= symbol ^ rows[0];
    if (differing >> kDigitBits == 0) return sweep<1>(rows, columns);
    if (differing >> 2 * kDigitBits == 0) return sweep<2>(rows, columns);
    return sweep<divide_up(64, kDigitBits)>(rows, columns);
  }

  template <int Places>
  std::span<const Stripe> sweep(Symbols rows, Symbols columns) {
    if (places_ < Places) {
      std::fill_n(table_.reserve(Places * kDigits), Places * kDigits, 0);
      places_ = Places;
    }
    const size_t size = divide_up(rows.size(), kHeight);
    Stripe* stripes = stripes_.reserve(size);
    if (size == 1) {
      stripes[0] = sweep_stripe<Places, false>(rows, columns);
    } else {
      std::fill_n(carries_.reserve(columns.size()), columns.size(), kCarryUp);
      for (size_t s = 0; s < size; ++s) {
        throw_if_stopped();
        stripes[s] = sweep_stripe<Places, true>(rows.subspan(s * kHeight), columns);
      }
    }
    return {stripes, size};
  }

  template <int Places, bool Carries>
  Stripe sweep_stripe(Symbols rows, Symbols columns) {
    rows = rows.first(std::min<size_t>(kHeight, rows.size()));
    Mask* table = table_.data();
    Mask next_row = 1;
    for (const int64_t symbol : rows) {
      for (int place = 0; place < Places; ++place) table[entry(symbol, place)] |= next_row;
      next_row += next_row;
    }
    Stripe stripe;
    Carry* carry = carries_.data();
    for (const int64_t symbol : columns) {
      Mask matches = table[entry(symbol, 0)];
      for (int place = 1; place < Places; ++place) matches &= table[entry(symbol, place)];
      const Carry below = stripe.advance(matches, Carries ? *carry : kCarryUp, kHeight - 1);
      if (Carries) *carry++ = below;
    }
    for (const int64_t symbol : rows) {
      for (int place = 0; place < Places; ++place) table[entry(symbol, place)] = 0;
    }
    return {stripe.up & (next_row - 1), stripe.down & (next_row - 1)};
  }

  Buffer<Mask> table_;  // all zero between stripes
  int places_ = 0;
  Buffer<Carry> carries_;
  Buffer<Stripe> stripes_;
};

}  // namespace alignd::cpu
