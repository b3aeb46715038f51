// Arithmetic written once for scalars and for SIMD vectors of float or double.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#ifdef __CUDACC__
#define ALIGND_INLINE __host__ __device__ __forceinline__
#else
#define ALIGND_INLINE inline __attribute__((always_inline))
#endif

namespace alignd {

template <class Real>
inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kLn2 = 0.6931471805599453;

// Real is the type of one lane; Bits is the integer scalar or vector of the same shape.
template <class V>
struct Traits {
  using Real = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
  using Bits = decltype(V{} < V{});
};
template <>
struct Traits<float> {
  using Real = float;
  using Bits = int32_t;
};
template <>
struct Traits<double> {
  using Real = double;
  using Bits = int64_t;
};
template <class V>
using RealOf = typename Traits<V>::Real;
template <class V>
using BitsOf = typename Traits<V>::Bits;

template <class To, class From>
ALIGND_INLINE To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  __builtin_memcpy(&result, &value, sizeof(To));
  return result;
}

// `value` in every lane. Subtracting zero compiles to nothing, where adding it would have to fix up -0.
template <class V>
ALIGND_INLINE V splat(RealOf<V> value) {
  return value - V{};
}

// Both give `b` when either side is NaN, which the clamps below rely on.
template <class V>
ALIGND_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
ALIGND_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

ALIGND_INLINE constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }
ALIGND_INLINE constexpr int64_t round_up(int64_t value, int64_t step) {
  return divide_up(value, step) * step;
}

}  // namespace alignd
