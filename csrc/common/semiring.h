// The two ways to combine paths: keep the best (Best) or add them all up (Scaled).
// Each has zero(), one(), plus(), times() and choose(), over a scalar or a SIMD vector V.
#pragma once

#include "common/numeric.h"

namespace alignd {

// A log-score.
template <class V>
struct Best {
  V score;

  static ALIGND_INLINE Best zero() { return {splat<V>(-kInfinity<RealOf<V>>)}; }
  static ALIGND_INLINE Best one() { return {V{}}; }
};

template <class V>
ALIGND_INLINE Best<V> plus(Best<V> a, Best<V> b) {
  return {larger(a.score, b.score)};
}
template <class V>
ALIGND_INLINE Best<V> times(Best<V> a, Best<V> b) {
  return {a.score + b.score};
}
template <class Mask, class V>
ALIGND_INLINE Best<V> choose(Mask mask, Best<V> a, Best<V> b) {
  return {mask ? a.score : b.score};
}

// A probability, mantissa * 2^exponent. The exponent is a whole number held in a float, and -inf for zero;
// the mantissa is always positive. This has the range of a logarithm, yet a sum needs no exp or log, and
// keeps its relative precision however small it gets.
//
// A frame moves a mantissa by a factor of 0.6 to 5, so rescale() is due every kRescaleFrames frames.
template <class V>
struct Scaled {
  V mantissa;
  V exponent;

  static ALIGND_INLINE Scaled zero() { return {splat<V>(1), splat<V>(-kInfinity<RealOf<V>>)}; }
  static ALIGND_INLINE Scaled one() { return {splat<V>(1), V{}}; }
};

inline constexpr int kRescaleFrames = 16;

template <class Real>
struct Format {
  static constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
  static constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;
  // Adding this to a small whole number leaves that number in the low bits of the sum.
  static constexpr Real kShifter = Real(int64_t{1} << kFraction);
  // A term this many binary places down cannot change a sum, and is not yet a slow subnormal.
  static constexpr Real kNegligible = sizeof(Real) == 4 ? -100 : -500;
};

// 2^n for a whole n <= 1. Anything below kNegligible, and NaN, counts as kNegligible.
template <class V>
ALIGND_INLINE V power_of_two(V n) {
  using F = Format<RealOf<V>>;
  using Bits = BitsOf<V>;
  const V biased = larger(n, splat<V>(F::kNegligible)) + (F::kShifter + F::kBias);
  return bit_cast<V>(Bits(bit_cast<Bits>(biased) << F::kFraction));
}

template <class V>
ALIGND_INLINE Scaled<V> plus(Scaled<V> a, Scaled<V> b) {
  const V top = larger(a.exponent, b.exponent);
  const V scale = power_of_two(smaller(a.exponent, b.exponent) - top);
  const auto a_leads = a.exponent >= b.exponent;
  return {(a_leads ? a.mantissa : b.mantissa) + (a_leads ? b.mantissa : a.mantissa) * scale, top};
}
template <class V>
ALIGND_INLINE Scaled<V> times(Scaled<V> a, Scaled<V> b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}
template <class Mask, class V>
ALIGND_INLINE Scaled<V> choose(Mask mask, Scaled<V> a, Scaled<V> b) {
  return {mask ? a.mantissa : b.mantissa, mask ? a.exponent : b.exponent};
}

// The same value with its mantissa in [1, 2).
template <class V>
ALIGND_INLINE Scaled<V> rescale(Scaled<V> a) {
  using F = Format<RealOf<V>>;
  using Bits = BitsOf<V>;
  const Bits bits = bit_cast<Bits>(a.mantissa);
  const Bits field = bits >> F::kFraction;
  const V shift = bit_cast<V>(Bits(field | bit_cast<Bits>(splat<V>(F::kShifter)))) - (F::kShifter + F::kBias);
  return {bit_cast<V>(Bits(bits - (field << F::kFraction) + bit_cast<Bits>(splat<V>(1)))),
          a.exponent + shift};
}

// 1 + x/N (1 + x/(N+1) (...)), multiplied out: the tail of exp's Taylor series from the term of degree N - 1.
template <int N, int Last, class V>
ALIGND_INLINE V exp_series(V x, double coefficient = 1) {
  if constexpr (N > Last) {
    return splat<V>(RealOf<V>(coefficient));
  } else {
    return RealOf<V>(coefficient) + x * exp_series<N + 1, Last>(x, coefficient / N);
  }
}

// e^x for x <= 0, -inf included.
template <class V>
ALIGND_INLINE Scaled<V> scaled_exp(V x) {
  using Real = RealOf<V>;
  using F = Format<Real>;
  // ln 2 in two parts, the first short enough for its product with the exponent to be exact.
  constexpr Real kHigh = 0.693359375, kLow = -2.1219444005469058e-4;
  const V exponent = (x * Real(1 / kLn2) - F::kShifter) + F::kShifter;
  const V rest = (x - exponent * kHigh) - exponent * kLow;
  // The clamp only acts where x is too large to have a fraction.
  const V clamped = smaller(larger(rest, splat<V>(-0.5)), splat<V>(0.5));
  return {exp_series<1, sizeof(Real) == 4 ? 7 : 13>(clamped), exponent};
}

// The plain value of a probability that is at most about 1.
template <class V>
ALIGND_INLINE V to_real(Scaled<V> a) {
  return a.mantissa * power_of_two(a.exponent);
}

// part / whole for scalars, where the whole is rescaled and includes the part. A negligible share is exactly
// 0.
template <class Real>
ALIGND_INLINE Real share(Scaled<Real> part, Scaled<Real> whole) {
  part = rescale(part);
  const Real places = part.exponent - whole.exponent;
  return places > Format<Real>::kNegligible
             ? to_real<Real>({part.mantissa / whole.mantissa, smaller<Real>(places, 1)})
             : 0;
}

}  // namespace alignd
