// A view of one frames x classes matrix of log-scores, of any float type and strides.
#pragma once

#include "common/numeric.h"

namespace alignd {

enum class DType : int32_t { kFloat32, kFloat64, kFloat16, kBFloat16 };

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

ALIGND_INLINE float widen(float value) { return value; }
ALIGND_INLINE double widen(double value) { return value; }
ALIGND_INLINE float widen(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }
ALIGND_INLINE float widen(Float16 value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const uint32_t magnitude = value.bits & 0x7fffu;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00u ? 224u << 23 : 112u << 23);
  const uint32_t subnormal = bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24f);
  return bit_cast<float>((magnitude < 0x400u ? subnormal : normal) | uint32_t(value.bits & 0x8000u) << 16);
#endif
}

// The type in which scores stored as T are added up: double for double, else float.
template <class T>
using Widened = decltype(widen(T{}));

struct Emissions {
  const void* data;
  DType dtype;
  int64_t frames;
  int64_t classes;
  int64_t frame_stride;  // in elements
  int64_t class_stride;

  template <class T>
  ALIGND_INLINE const T* frame(int64_t t) const {
    return static_cast<const T*>(data) + t * frame_stride;
  }
};

// Calls `f` with a value of the element type.
template <class F>
ALIGND_INLINE decltype(auto) with_element_type(DType dtype, F&& f) {
  switch (dtype) {
    case DType::kFloat64:
      return f(double{});
    case DType::kFloat16:
      return f(Float16{});
    case DType::kBFloat16:
      return f(BFloat16{});
    default:
      return f(float{});
  }
}

// Where the occupancies go: for each frame and class, the share of the sum over paths that emits that class
// there. The values are of the emissions' Widened type. They start as zero shares, and stay so without a
// finite sum.
struct OccupancyOutput {
  void* data;
  int64_t frame_stride;  // in elements; classes are adjacent

  template <class Real>
  ALIGND_INLINE Real* frame(int64_t t) const {
    return static_cast<Real*>(data) + t * frame_stride;
  }
};

// What a look at every value of the emissions found: one row of a float64 tensor.
struct Inspection {
  double total_norm;     // the sum of the frames' log-sum-exp
  double invalid_frame;  // the first frame with NaN or +inf, or -1
  double probabilities;  // 1 if every frame lies in [0, 1] and sums to 1, else 0
};

// Wide enough for probabilities that were rounded to bfloat16 or to two decimals.
inline constexpr double kProbabilityTolerance = 0.02;

}  // namespace alignd
