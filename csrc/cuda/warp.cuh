// What the threads of a warp or block do together. Every block is whole warps, and every lane takes part in
// every shuffle.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

#include "common/semiring.h"

#define ALIGND_DEVICE __device__ __forceinline__

extern __shared__ __align__(16) unsigned char alignd_shared_memory[];

namespace alignd::cuda {

inline constexpr int kLanes = 32;
inline constexpr unsigned kAllLanes = 0xffffffffu;

ALIGND_DEVICE int lane_index() { return threadIdx.x % kLanes; }
ALIGND_DEVICE int warp_index() { return threadIdx.x / kLanes; }
ALIGND_DEVICE int warp_count() { return blockDim.x / kLanes; }

template <class T>
ALIGND_DEVICE T* shared_memory(int offset = 0) {
  return reinterpret_cast<T*>(alignd_shared_memory + offset);
}

template <class T, class Shuffle>
ALIGND_DEVICE T shuffle_parts(T value, Shuffle shuffle) {
  return shuffle(value);
}
template <class Real, class Shuffle>
ALIGND_DEVICE Best<Real> shuffle_parts(Best<Real> value, Shuffle shuffle) {
  return {shuffle(value.score)};
}
template <class Real, class Shuffle>
ALIGND_DEVICE Scaled<Real> shuffle_parts(Scaled<Real> value, Shuffle shuffle) {
  return {shuffle(value.mantissa), shuffle(value.exponent)};
}

template <class T>
ALIGND_DEVICE T from_lane(T value, int lane) {
  return shuffle_parts(value, [=](auto part) { return __shfl_sync(kAllLanes, part, lane); });
}

// Lane 0 gets its own value.
template <class T>
ALIGND_DEVICE T from_lane_below(T value) {
  return shuffle_parts(value, [](auto part) { return __shfl_up_sync(kAllLanes, part, 1); });
}

// All lanes' values combined, in every lane and always in the same order. With fewer `lanes`, a power of two,
// each group of so many does so on its own.
template <class T, class Combine>
ALIGND_DEVICE T fold_lanes(T value, Combine combine, int lanes = kLanes) {
#pragma unroll
  for (int mask = lanes / 2; mask > 0; mask /= 2) {
    value = combine(value,
                    shuffle_parts(value, [=](auto part) { return __shfl_xor_sync(kAllLanes, part, mask); }));
  }
  return value;
}

template <class T>
ALIGND_DEVICE T sum_lanes(T value) {
  return fold_lanes(value, [](T a, T b) { return a + b; });
}

template <class T>
ALIGND_DEVICE T max_lanes(T value) {
  return fold_lanes(value, [](T a, T b) { return larger(a, b); });
}

// One warp's sum of an array, in an order that depends on its length alone.
template <class Real>
ALIGND_DEVICE double sum_array(const Real* values, int64_t count) {
  double sum = 0;
  for (int64_t i = lane_index(); i < count; i += kLanes) sum += values[i];
  return sum_lanes(sum);
}

// Gives the frames of `count` matrices to the grid's warps: visit(matrix, frame). `offsets` says where each
// matrix's frames start when all are laid end to end, and then their total.
template <class Visit>
ALIGND_DEVICE void for_each_frame(const int64_t* offsets, int64_t count, Visit visit) {
  const int64_t total = offsets[count], warps = int64_t{gridDim.x} * warp_count();
  int64_t matrix = 0;
  for (int64_t i = int64_t{blockIdx.x} * warp_count() + warp_index(); i < total; i += warps) {
    for (int64_t after = count; after - matrix > 1;) {
      const int64_t middle = (matrix + after) / 2;
      if (offsets[middle] <= i) {
        matrix = middle;
      } else {
        after = middle;
      }
    }
    visit(matrix, i - offsets[matrix]);
  }
}

}  // namespace alignd::cuda
