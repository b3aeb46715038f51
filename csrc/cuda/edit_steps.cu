// Steps from a row of edit distances to the next, and their reductions (common/edit_rows.h).
//
// A warp walks along a row 32 cells at a time. In a step, the chain of insertions is a running minimum of
// each cell less its position. A reduction has a warp for each 32 candidates, which finds the base and the
// savers for itself.
#include "cuda/kernels.h"
#include "cuda/launch.cuh"

namespace alignd::cuda {
namespace {

ALIGND_DEVICE int64_t first_task() { return int64_t{blockIdx.x} * warp_count() + warp_index(); }
ALIGND_DEVICE int64_t task_stride() { return int64_t{gridDim.x} * warp_count(); }

ALIGND_DEVICE int32_t min_lanes(int32_t value) { return ~max_lanes(~value); }

// The least value of this lane and those below it.
ALIGND_DEVICE int64_t running_minimum(int64_t value) {
#pragma unroll
  for (int by = 1; by < kLanes; by *= 2) value = smaller(value, __shfl_up_sync(kAllLanes, value, by));
  return value;
}

__global__ void step_kernel(const Steps steps, int32_t* rows) {
  const int64_t width = steps.last.first.length;
  for (int64_t i = first_task(); i < steps.size; i += task_stride()) {
    const IntegerRow last = steps.last.row(i), b = steps.b.row(i);
    const int64_t m = steps.b_lengths[i], symbol = steps.symbols.row(i)[0];
    const bool ended = steps.has_ended(i);
    int64_t least = steps.first_cell(i);
    for (int64_t first = 0; first < width; first += kLanes) {
      // The cells past the end of b are worked out as its last one is.
      const int64_t at = first + lane_index(), j = smaller(at, m);
      if (j > 0)
        least = smaller(least, entry_cost(saturate(last[j - 1]), saturate(last[j]), b[j - 1] == symbol) - j);
      least = running_minimum(least);
      if (at < width) rows[i * width + at] = saturate(ended ? last[j] : least + j);
      least = from_lane(least, kLanes - 1);
    }
  }
}

__global__ void reduce_kernel(const Steps steps, const Reduction reduction, int64_t groups,
                              int32_t* results) {
  const int64_t candidates = steps.symbols.first.length;
  for (int64_t task = first_task(); task < steps.size * groups; task += task_stride()) {
    const int64_t i = task / groups, k = task % groups * kLanes + lane_index();
    const int32_t m = int32_t(steps.b_lengths[i]);
    const IntegerRow last = steps.last.row(i), b = steps.b.row(i);
    const int64_t symbol = steps.symbols.row(i)[smaller(k, candidates - 1)];

    int32_t base = reduction.from(steps.first_cell(i), 0, m), without_step = saturate(last[m]);
    for (int32_t j = 1 + lane_index(); j <= m; j += kLanes) {
      const int32_t diagonal = saturate(last[j - 1]);
      base = smaller(base, reduction.unmatched(diagonal, saturate(last[j]), j, m));
      if (reduction.least) without_step = smaller(without_step, diagonal);
    }
    base = min_lanes(base), without_step = min_lanes(without_step);

    bool saver = false;
    for (int32_t first = 0; first < m; first += kLanes) {
      const int32_t j = first + 1 + lane_index();
      const bool saves = j <= m && reduction.saves(saturate(last[j - 1]), j, m, base);
      // The bits below the lowest one that is set give its lane.
      for (unsigned lanes = sum_lanes(unsigned(saves) << lane_index()); lanes != 0; lanes &= lanes - 1)
        saver |= b[first + __popc(~lanes & (lanes - 1))] == symbol;
    }
    const bool stays = steps.has_ended(i) || reduction.is_blank(symbol);
    if (k < candidates) results[i * candidates + k] = stays ? without_step : base - saver;
  }
}

Steps with_lengths_sent(Stream& stream, Steps steps) {
  Workspace workspace;
  workspace.send(steps.b_lengths, steps.b_lengths, steps.size);
  workspace.commit(stream);
  return steps;
}

}  // namespace

void edit_steps(Stream& stream, const Steps& steps, int32_t* rows) {
  launch_on_frames(stream, "edit distance step", step_kernel, steps.size, with_lengths_sent(stream, steps),
                   rows);
}

void edit_reductions(Stream& stream, const Steps& steps, const Reduction& reduction, int32_t* results) {
  const int64_t groups = divide_up(steps.symbols.first.length, kLanes);
  launch_on_frames(stream, "edit distance reduction", reduce_kernel, steps.size * groups,
                   with_lengths_sent(stream, steps), reduction, groups, results);
}

}  // namespace alignd::cuda
