// Distance and alignment between two lists of small numbers, stripe by stripe within a band.
//
// A band that holds every cheapest path gives the same distance and the same choice among ties as the whole
// matrix. The distance along a narrow band of diagonals bounds the true one. A second band then takes in just
// the cells whose cost, plus their distance from the last cell's diagonal, is within that bound. Only carries
// between stripes are kept, and the trace recomputes the few columns of each stripe that it can pass through.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "common/edit.h"
#include "cpu/buffer.h"
#include "cpu/stop.h"

namespace alignd::cpu {

class Levenshtein {
 public:
  // Which cheapest move the trace takes. Both first take a deletion.
  enum class Ties { kSubstitutionThenInsertion, kInsertionThenSubstitution };

  // Every symbol is below `alphabet`. Neither list is empty.
  void reset(std::span<const int32_t> rows, std::span<const int32_t> columns, int64_t alphabet) {
    rows_ = rows.data(), columns_ = columns.data();
    n_ = rows.size(), m_ = columns.size();
    stripes_ = divide_up(n_, kStripe);
    std::fill_n(matches_.reserve(alphabet), alphabet, 0);
    carries_.reserve(m_);
  }

  int64_t distance() { return search(false); }

  // Calls emit(Edit) for each edit, from the last to the first. A hit is taken only if nothing else is as
  // cheap.
  template <Ties Rule, class Emit>
  void trace(Emit emit) {
    int64_t i = n_, j = m_;
    if (stripes_ == 1) {
      std::fill_n(carries_.data(), m_, kCarryUp);
      trace_stripe<Rule>(0, 0, carries_.data(), i, j, emit);
    } else {
      search(true);
      for (int64_t g = checkpoints_.size() - 1; g >= 0 && j > 0; --g) trace_group<Rule>(g, i, j, emit);
    }
    for (; i > 0; --i) emit(Edit::kDeletion);
    for (; j > 0; --j) emit(Edit::kInsertion);
  }

 private:
  static constexpr int64_t kFirstMargin = 128;
  // Past this many bytes of carries, only the first stripe of each group keeps its own.
  static constexpr int64_t kCheckpointBytes = 2 << 20;
  static constexpr int64_t kUnreached = INT64_MAX;

  // The carries above a group's first stripe, from column `begin` up to `end`, are in `saved_` at `offset`.
  struct Checkpoint {
    int64_t begin, end, offset;
  };

  int height(int64_t s) const { return int(std::min<int64_t>(kStripe, n_ - kStripe * s)); }

  int64_t search(bool keep_checkpoints) {
    const int64_t least = std::abs(m_ - n_), first = sweep_band(kUnreached, keep_checkpoints);
    if (std::min((first - least) / 2, std::min(n_, m_)) <= kFirstMargin) return first;
    // The first bound is far too high if the path left the narrow band. One that is too low fails soon.
    for (int shift = 6;; shift -= 2) {
      const int64_t bound = least + ((first - least) >> shift);
      if (const int64_t found = sweep_band(bound, keep_checkpoints); found <= bound) return found;
    }
  }

  // With no bound, the band is the diagonals between the matrix's two corners and a margin. Cells outside it
  // count as one more than their neighbour inside, which is never too little.
  int64_t sweep_band(int64_t bound, bool keep_checkpoints) {
    const int64_t shift = m_ - n_;
    const int64_t width = std::min(m_, bound == kUnreached ? std::abs(shift) + 2 * kFirstMargin : bound);
    group_size_ = std::clamp<int64_t>(stripes_ * width / kCheckpointBytes, 1, std::sqrt(double(stripes_)));
    checkpoints_.clear(), saved_.clear();
    std::fill_n(carries_.data(), m_, kCarryUp);
    int64_t begin = 0, end = 0, at_begin = 0, at_end = 0;  // the band's edges above a stripe, and their costs
    for (int64_t s = 0, top = 0; s < stripes_; ++s, top += kStripe) {
      const auto is_left_of_band = [&] {
        if (bound == kUnreached) return begin < top + std::min<int64_t>(0, shift) - kFirstMargin;
        return at_begin + std::abs(top + shift - begin) > bound;
      };
      while (is_left_of_band()) {
        if (begin == end) return kUnreached;
        at_begin += carry_value(carries_[begin++]);
      }
      // A cell's cost less its column is least at the band's end, and falls by at most one in each row.
      const int64_t reach = bound == kUnreached ? top + std::max<int64_t>(0, shift) + kFirstMargin
                                                : (bound - (at_end - end) + top + shift) / 2;
      const int64_t added = std::clamp(reach + kStripe, end, m_) - end;
      end += added, at_end += added;
      if (keep_checkpoints && s % group_size_ == 0) {
        checkpoints_.push_back({begin, end, std::ssize(saved_)});
        saved_.insert(saved_.end(), carries_.data() + begin, carries_.data() + end);
      }
      const StripeColumn last = sweep<false>(s, begin, end, carries_.data() + begin);
      const uint64_t rows = ~uint64_t{0} >> (kStripe - height(s));
      at_begin += height(s);
      at_end += std::popcount(last.up & rows) - std::popcount(last.down & rows);
    }
    return at_end + (m_ - end);
  }

  // Runs stripe `s` from column `begin`, where `carries` starts, up to `end`. With Record the columns go to
  // `history_`; without, the carries are replaced by those below the stripe.
  template <bool Record>
  StripeColumn sweep(int64_t s, int64_t begin, int64_t end, Carry* carries) {
    if (s > 0) throw_if_stopped();
    const int32_t *rows = rows_ + kStripe * s, *symbols = columns_ + begin;
    const int64_t count = end - begin;
    const int last_row = height(s) - 1;
    uint64_t* matches = matches_.data();
    StripeColumn column;
    StripeColumn* history = Record ? history_.reserve(count + 1) : nullptr;
    for (int r = 0; r <= last_row; ++r) matches[rows[r]] |= uint64_t{1} << r;
    if constexpr (Record) history[0] = column;
    for (int64_t c = 0; c < count; ++c) {
      [[maybe_unused]] const Carry below = column.advance(matches[symbols[c]], carries[c], last_row);
      if constexpr (Record) {
        history[c + 1] = column;
      } else {
        carries[c] = below;
      }
    }
    for (int r = 0; r <= last_row; ++r) matches[rows[r]] = 0;
    return column;
  }

  // The first column of a row from which a cheapest path can reach column `j`, `below` rows further down.
  // From any before it, the way there costs more than the diagonal could. `carry_at` gives the row's carries.
  template <class CarryAt>
  static int64_t first_source(int64_t begin, int64_t j, int64_t below, CarryAt carry_at) {
    int64_t column = std::max(begin, j - below);
    for (int64_t loss = 0; column > begin && loss <= below;) loss += 1 - carry_value(carry_at(--column));
    return column;
  }

  template <Ties Rule, class Emit>
  void trace_group(int64_t g, int64_t& i, int64_t& j, Emit& emit) {
    const Checkpoint& kept = checkpoints_[g];
    const auto carry_at = [&](int64_t c) {
      return c < kept.end ? saved_[kept.offset + c - kept.begin] : kCarryUp;
    };
    const int64_t first = g * group_size_, count = std::min(group_size_, stripes_ - first);
    const int64_t begin = first_source(kept.begin, j, i - kStripe * first, carry_at), width = j - begin;
    Carry* group = group_.reserve(count * width + 1);
    for (int64_t c = 0; c < width; ++c) group[c] = carry_at(begin + c);
    for (int64_t s = 1; s < count; ++s) {
      std::copy_n(group + (s - 1) * width, width, group + s * width);
      sweep<false>(first + s - 1, begin, j, group + s * width);
    }
    for (int64_t s = count - 1; s >= 0; --s) {
      Carry* carries = group + s * width;
      const int64_t left =
          first_source(begin, j, height(first + s), [&](int64_t c) { return carries[c - begin]; });
      trace_stripe<Rule>(first + s, left, carries + (left - begin), i, j, emit);
    }
  }

  template <Ties Rule, class Emit>
  void trace_stripe(int64_t s, int64_t left, Carry* carries, int64_t& i, int64_t& j, Emit& emit) {
    sweep<true>(s, left, j, carries);
    for (const int64_t top = kStripe * s; i > top;) {
      const uint64_t row = uint64_t{1} << (i - top - 1);
      const StripeColumn* here = &history_[j - left];
      if (here->up & row) {
        --i, emit(Edit::kDeletion);
        continue;
      }
      const bool same = rows_[i - 1] == columns_[--j];
      // A substitution ties with an insertion if this cell and the one to its left equal those above them.
      const bool insertion_wins_tie =
          Rule == Ties::kInsertionThenSubstitution && !same && !((here[-1].up | here->down) & row);
      if (here[-1].down & row || insertion_wins_tie) {
        emit(Edit::kInsertion);
      } else {
        --i, emit(same ? Edit::kHit : Edit::kSubstitution);
      }
    }
  }

  const int32_t *rows_ = nullptr, *columns_ = nullptr;
  int64_t n_ = 0, m_ = 0, stripes_ = 0, group_size_ = 1;
  Buffer<uint64_t> matches_;  // per symbol, the current stripe's rows that hold it; else all zero
  Buffer<Carry> carries_;     // per column, below the last stripe swept
  std::vector<Checkpoint> checkpoints_;
  std::vector<Carry> saved_;
  Buffer<Carry> group_;           // the carries above each stripe of the group being traced
  Buffer<StripeColumn> history_;  // the columns of the stripe being traced
};

}  // namespace alignd::cpu
