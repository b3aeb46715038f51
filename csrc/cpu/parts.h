// Values of a semiring, Best or Scaled, with each of their parts in an array of its own.
#pragma once

#include "common/semiring.h"
#include "cpu/simd.h"

namespace alignd::cpu {

template <template <class> class Ring, class Real>
struct Parts {
  static constexpr int kParts = sizeof(Ring<Real>) / sizeof(Real);

  Real* data;
  int64_t part_stride;

  template <class V = Real>
  ALIGND_INLINE Ring<V> get(int64_t i) const {
    return read<V>([&](const Real* part) { return load<V>(part + i); });
  }

  template <class V>
  ALIGND_INLINE Ring<V> gather(const int32_t* places) const {
    return read<V>([&](const Real* part) {
      V v{};
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanesOf<V>; ++lane) v[lane] = part[places[lane]];
      return v;
    });
  }

  template <class V>
  ALIGND_INLINE void set(int64_t i, Ring<V> value) const {
    if constexpr (kParts == 1) {
      put(data + i, value.score);
    } else {
      put(data + i, value.mantissa), put(data + part_stride + i, value.exponent);
    }
  }

 private:
  template <class V, class Read>
  ALIGND_INLINE Ring<V> read(Read part) const {
    if constexpr (kParts == 1) {
      return {part(data)};
    } else {
      return {part(data), part(data + part_stride)};
    }
  }

  // Unlike memcpy, this store cannot alias a pointer or an index, so those stay in registers. It must
  // be aligned.
  template <class V>
  static ALIGND_INLINE void put(Real* to, V value) {
    *reinterpret_cast<V*>(to) = value;
  }
};

}  // namespace alignd::cpu
