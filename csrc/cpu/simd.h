// Vectors as wide as the compiler's target allows, on the vector extensions of GCC and Clang.
#pragma once

#include <algorithm>
#include <cstring>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "common/numeric.h"

// Set by hand, this runs a wider level's logic on any host.
#ifndef ALIGND_VECTOR_BYTES
#if defined(__AVX512F__)
#define ALIGND_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define ALIGND_VECTOR_BYTES 32
#else
#define ALIGND_VECTOR_BYTES 16
#endif
#endif

namespace alignd::cpu {

template <class T, int N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

// A vector is made of whole quads: groups of four lanes.
template <class Real>
inline constexpr int kLanes = std::max<int>(4, ALIGND_VECTOR_BYTES / sizeof(Real));
template <class Real>
using Vector = typename VectorOf<Real, kLanes<Real>>::Type;
template <class Real>
using Quad = typename VectorOf<Real, 4>::Type;
template <class V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(RealOf<V>);

template <class V>
ALIGND_INLINE V load(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof(V));
  return value;
}

template <class V>
ALIGND_INLINE void store(void* to, V value) {
  std::memcpy(to, &value, sizeof(V));
}

template <class Pick, class V, int... I>
ALIGND_INLINE V shuffle_lanes(V a, V b, std::integer_sequence<int, I...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Pick{}(I, sizeof...(I))...);
#else
  return __builtin_shuffle(a, b, BitsOf<V>{Pick{}(I, sizeof...(I))...});
#endif
}

// Lane i of the result is lane pick(i, lanes) of `a` followed by `b`.
template <class V, class Pick>
ALIGND_INLINE V shuffle(V a, V b, Pick) {
  return shuffle_lanes<Pick>(a, b, std::make_integer_sequence<int, kLanesOf<V>>{});
}

// `current` moved up one lane, with the last lane of `previous` coming in.
template <class V>
ALIGND_INLINE V shift_in(V previous, V current) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // The compiler would use vperm2f128, which is microcoded on early Zen cores.
  if constexpr (std::is_same_v<V, VectorOf<float, 8>::Type>) {
    const __m256 high = _mm256_castps128_ps256(_mm256_extractf128_ps(previous, 1));
    const __m256 middle = _mm256_insertf128_ps(high, _mm256_castps256_ps128(current), 1);
    return V(_mm256_alignr_epi8(__m256i(current), __m256i(middle), 12));
  }
#endif
  return shuffle(previous, current, [](int i, int n) { return i + n - 1; });
}

// `current` moved down one lane, with the first lane of `next` coming in.
template <class V>
ALIGND_INLINE V shift_out(V current, V next) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (std::is_same_v<V, VectorOf<float, 8>::Type>) {
    const __m256 high = _mm256_castps128_ps256(_mm256_extractf128_ps(current, 1));
    const __m256 middle = _mm256_insertf128_ps(high, _mm256_castps256_ps128(next), 1);
    return V(_mm256_alignr_epi8(__m256i(middle), __m256i(current), 4));
  }
#endif
  return shuffle(current, next, [](int i, int) { return i + 1; });
}

// Transposes the 4 x 4 matrix that each quad position forms across the four vectors.
template <class V>
ALIGND_INLINE void transpose_quads(V (&v)[4]) {
  constexpr auto low = [](int i, int n) { return (i & ~3) + (i & 3) / 2 + (i & 1) * n; };
  constexpr auto high = [](int i, int n) { return (i & ~3) + 2 + (i & 3) / 2 + (i & 1) * n; };
  constexpr auto front = [](int i, int n) { return (i & ~3) + (i & 1) + (i & 2) / 2 * n; };
  constexpr auto back = [](int i, int n) { return (i & ~3) + 2 + (i & 1) + (i & 2) / 2 * n; };
  const V a = shuffle(v[0], v[1], low), b = shuffle(v[0], v[1], high);
  const V c = shuffle(v[2], v[3], low), d = shuffle(v[2], v[3], high);
  v[0] = shuffle(a, c, front);
  v[1] = shuffle(a, c, back);
  v[2] = shuffle(b, d, front);
  v[3] = shuffle(b, d, back);
}

// The vector whose quad q is read from address(q).
template <class V, class Address>
ALIGND_INLINE V load_quads(Address address) {
  [[maybe_unused]] constexpr bool kFloat = std::is_same_v<RealOf<V>, float>;
#if defined(__AVX512F__)
  if constexpr (kFloat && sizeof(V) == 64) {
    __m512 v = _mm512_castps128_ps512(_mm_loadu_ps(address(0)));
    v = _mm512_insertf32x4(v, _mm_loadu_ps(address(1)), 1);
    v = _mm512_insertf32x4(v, _mm_loadu_ps(address(2)), 2);
    return _mm512_insertf32x4(v, _mm_loadu_ps(address(3)), 3);
  }
#endif
#if defined(__AVX2__)
  if constexpr (kFloat && sizeof(V) == 32) return _mm256_loadu2_m128(address(1), address(0));
#endif
  Quad<RealOf<V>> quads[kLanesOf<V> / 4];
  for (int q = 0; q < kLanesOf<V> / 4; ++q) quads[q] = load<Quad<RealOf<V>>>(address(q));
  return load<V>(quads);
}

template <class V>
ALIGND_INLINE Quad<RealOf<V>> quad(V v, int q) {
  return Quad<RealOf<V>>{v[4 * q], v[4 * q + 1], v[4 * q + 2], v[4 * q + 3]};
}

// Combines all lanes that lie a multiple of Keep apart, and leaves the result in each of them.
template <int Keep, class V, class Combine>
ALIGND_INLINE V fold(V v, Combine combine) {
  if constexpr (Keep >= kLanesOf<V>) {
    return v;
  } else {
    return fold<2 * Keep>(combine(v, shuffle(v, v, [](int i, int) { return i ^ Keep; })), combine);
  }
}

template <int Keep = 1, class V>
ALIGND_INLINE V fold_max(V v) {
  return fold<Keep>(v, [](V a, V b) { return larger(a, b); });
}

template <class V>
ALIGND_INLINE RealOf<V> sum_lanes(V v) {
  return fold<1>(v, [](V a, V b) { return a + b; })[0];
}

template <class Mask>
ALIGND_INLINE bool all_lanes(Mask mask) {
#if defined(__SSE2__)
  if constexpr (sizeof(Mask) == 16) return _mm_movemask_epi8(__m128i(mask)) == 0xffff;
#endif
  return fold<1>(mask, [](Mask a, Mask b) { return a & b; })[0] != 0;
}

using Bytes = VectorOf<int8_t, 16>::Type;

// Bit i is set where byte i of a comparison's result is true.
ALIGND_INLINE uint64_t byte_mask(Bytes mask) {
#if defined(__SSE2__)
  return uint32_t(_mm_movemask_epi8(__m128i(mask)));
#elif defined(__aarch64__)
  const uint8x16_t bits =
      uint8x16_t(mask) & uint8x16_t{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
#else
  uint64_t bits = 0;
  for (int i = 0; i < 16; ++i) bits |= uint64_t(mask[i] & 1) << i;
  return bits;
#endif
}

}  // namespace alignd::cpu
