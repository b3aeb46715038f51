// Distance and alignment between two lists of small numbers, stripe by stripe within a band of diagonals.
//
// A band that holds every cheapest path gives the same distance and the same choice among ties as the whole
// matrix. It starts narrow; the distance found in it bounds the true one, and so tells how wide it must be.
// Only the carries between stripes are kept, and the trace recomputes each stripe as it passes through.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "common/edit.h"
#include "cpu/buffer.h"

namespace alignd::cpu {

class Levenshtein {
 public:
  // Every symbol is below `alphabet`. Neither list is empty.
  void reset(std::span<const int32_t> rows, std::span<const int32_t> columns, int64_t alphabet) {
    rows_ = rows.data(), columns_ = columns.data();
    n_ = rows.size(), m_ = columns.size();
    stripes_ = divide_up(n_, kStripe);
    std::fill_n(matches_.reserve(alphabet), alphabet, 0);
    carries_.reserve(m_);
  }

  int64_t distance() { return search(false); }

  // Calls emit(Edit) for each edit, from the last to the first. At (i, j) it deletes if E[i][j] = E[i-1][j] +
  // 1, else inserts if E[i][j-1] = E[i-1][j-1] - 1, else takes the diagonal.
  template <class Emit>
  void trace(Emit emit) {
    int64_t i = n_, j = m_;
    if (stripes_ == 1) {
      margin_ = n_ + m_;
      std::fill_n(carries_.data(), m_, kCarryUp);
      trace_stripe(0, carries_.data(), i, j, emit);
    } else {
      search(true);
      Carry* group = group_.reserve(group_size_ * width());
      for (int64_t first = (stripes_ - 1) / group_size_ * group_size_; first >= 0; first -= group_size_) {
        const int64_t last = std::min(first + group_size_, stripes_) - 1;
        std::fill(&carries_[end(first)], &carries_[end(last)], kCarryUp);
        std::copy_n(&checkpoints_[first / group_size_ * width()], end(first) - begin(first),
                    &carries_[begin(first)]);
        for (int64_t s = first; s <= last; ++s) {
          save_carries(s, group + (s - first) * width());
          if (s < last) sweep<false>(s, &carries_[begin(s)], end(s));
        }
        for (int64_t s = last; s >= first && j > 0; --s)
          trace_stripe(s, group + (s - first) * width(), i, j, emit);
      }
    }
    for (; i > 0; --i) emit(Edit::kDeletion);
    for (; j > 0; --j) emit(Edit::kInsertion);
  }

 private:
  static constexpr int64_t kFirstMargin = 128;
  static constexpr int64_t kMarginGrowth = 8;
  // Past this many bytes of carries, only the first stripe of each group keeps its own.
  static constexpr int64_t kCheckpointBytes = 16 << 20;

  // A stripe's columns: the diagonals between the matrix's two corners, and `margin_` more on each side.
  int64_t begin(int64_t s) const {
    return std::max<int64_t>(0, kStripe * s + std::min<int64_t>(0, m_ - n_) - margin_);
  }
  int64_t end(int64_t s) const {
    return std::min(m_, kStripe * (s + 1) + std::max<int64_t>(0, m_ - n_) + margin_);
  }
  int64_t width() const { return std::min(m_, kStripe + std::abs(m_ - n_) + 2 * margin_); }
  int height(int64_t s) const { return int(std::min<int64_t>(kStripe, n_ - kStripe * s)); }

  void save_carries(int64_t s, Carry* to) const { std::copy(&carries_[begin(s)], &carries_[end(s)], to); }

  int64_t search(bool keep_checkpoints) {
    for (margin_ = kFirstMargin;;) {
      const int64_t bound = sweep_band(keep_checkpoints);
      const int64_t needed = std::min((bound - std::abs(m_ - n_)) / 2, std::min(n_, m_));
      if (needed <= margin_) return bound;
      margin_ = std::min(needed, kMarginGrowth * margin_);
    }
  }

  // Cells outside the band count as one more than their neighbour inside, which is never too little.
  int64_t sweep_band(bool keep_checkpoints) {
    if (keep_checkpoints) {
      group_size_ = stripes_ * width() <= kCheckpointBytes ? 1 : int64_t(std::sqrt(double(stripes_)));
      checkpoints_.reserve(divide_up(stripes_, group_size_) * width());
    }
    std::fill_n(carries_.data(), m_, kCarryUp);
    int64_t distance = n_;
    for (int64_t s = 0; s < stripes_; ++s) {
      if (keep_checkpoints && s % group_size_ == 0) save_carries(s, &checkpoints_[s / group_size_ * width()]);
      sweep<false>(s, &carries_[begin(s)], end(s));
      const int64_t left_behind = s + 1 < stripes_ ? begin(s + 1) : m_;
      for (int64_t j = begin(s); j < left_behind; ++j) distance += carry_value(carries_[j]);
    }
    return distance;
  }

  // Runs stripe `s` up to column `stop`. `carries` starts at the stripe's first column. With Record the
  // columns go to `history_`; without, the carries are replaced by those below the stripe.
  template <bool Record>
  void sweep(int64_t s, Carry* carries, int64_t stop) {
    const int32_t *rows = rows_ + kStripe * s, *symbols = columns_ + begin(s);
    const int64_t count = stop - begin(s);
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
  }

  template <class Emit>
  void trace_stripe(int64_t s, Carry* carries, int64_t& i, int64_t& j, Emit& emit) {
    sweep<true>(s, carries, j);
    for (const int64_t top = kStripe * s, left = begin(s); i > top && j > left;) {
      const uint64_t row = uint64_t{1} << (i - top - 1);
      if (history_[j - left].up & row) {
        --i, emit(Edit::kDeletion);
      } else if (history_[--j - left].down & row) {
        emit(Edit::kInsertion);
      } else {
        emit(rows_[--i] == columns_[j] ? Edit::kHit : Edit::kSubstitution);
      }
    }
  }

  const int32_t *rows_ = nullptr, *columns_ = nullptr;
  int64_t n_ = 0, m_ = 0, stripes_ = 0, margin_ = 0, group_size_ = 1;
  Buffer<uint64_t> matches_;      // per symbol, the current stripe's rows that hold it; else all zero
  Buffer<Carry> carries_;         // per column, below the last stripe swept
  Buffer<Carry> checkpoints_;     // the carries above each group's first stripe
  Buffer<Carry> group_;           // and above each stripe of the group being traced
  Buffer<StripeColumn> history_;  // the columns of the stripe being traced
};

}  // namespace alignd::cpu
