// A pass forward and then back over a long sequence, in memory that grows as the root of its length.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/numeric.h"

namespace alignd::cpu {

// The way back needs what each step of the way forward found. That is kept for one *segment* of steps at a
// time, and each earlier segment is swept again from a checkpoint.
struct Segments {
  static constexpr double kSingleSegmentBytes = 4 << 20;

  Segments(int64_t steps, double step_bytes, double checkpoint_bytes) : steps(steps) {
    const double balanced = std::sqrt(steps * checkpoint_bytes / step_bytes);
    span = std::clamp<double>(std::max(kSingleSegmentBytes / step_bytes, balanced), 1, steps);
    count = divide_up(steps, span);
  }

  // The callbacks take a segment, or else a step and its place within its segment. turn() comes after the
  // last step forward, and says whether to go back.
  template <class Save, class Restore, class Forward, class Turn, class Backward>
  void there_and_back(Save save, Restore restore, Forward forward, Turn turn, Backward backward) const {
    const auto sweep = [&](int64_t segment) __attribute__((noinline)) {
      for (int64_t i = 0; i < length(segment); ++i) forward(segment * span + i, i);
    };
    for (int64_t segment = 0; segment < count; ++segment) save(segment), sweep(segment);
    if (!turn()) return;
    for (int64_t segment = count - 1; segment >= 0; --segment) {
      if (segment < count - 1) restore(segment), sweep(segment);
      for (int64_t i = length(segment) - 1; i >= 0; --i) backward(segment * span + i, i);
    }
  }

  int64_t length(int64_t segment) const { return std::min(span, steps - segment * span); }

  int64_t steps;  // at least one
  int64_t span;   // steps in a segment
  int64_t count;
};

}  // namespace alignd::cpu
