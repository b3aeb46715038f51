// The two ways to combine paths: keep the best (Best) or add them all up (Scaled).
// Each has zero(), one(), plus(), times() and choose(), over a scalar or a SIMD vector V.
#pragma once

#include <cmath>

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

// e^x for any x below +inf.
template <class V>
ALIGND_INLINE Scaled<V> signed_exp(V x) {
  const Scaled<V> small = scaled_exp(smaller(x, -x));
  return choose(x > 0, Scaled<V>{1 / small.mantissa, -small.exponent}, small);
}

// 1/N + x/(N+2) + x^2/(N+4) + ...
template <int N, int Last, class V>
ALIGND_INLINE V atanh_series(V x) {
  if constexpr (N == Last) {
    return splat<V>(RealOf<V>(1.0 / N));
  } else {
    return RealOf<V>(1.0 / N) + x * atanh_series<N + 2, Last>(x);
  }
}

// log(part / whole), however small that is.
template <class V>
ALIGND_INLINE V log_share(Scaled<V> part, Scaled<V> whole) {
  using Real = RealOf<V>;
  Scaled<V> a = rescale(Scaled<V>{part.mantissa / whole.mantissa, part.exponent - whole.exponent});
  a = choose(a.mantissa > Real(1.4142), Scaled<V>{a.mantissa / 2, a.exponent + 1}, a);
  const V z = (a.mantissa - 1) / (a.mantissa + 1);
  return smaller(a.exponent * Real(kLn2) + 2 * z * atanh_series<1, sizeof(Real) == 4 ? 9 : 21>(z * z), V{});
}

// The plain value of a probability that is at most about 1.
template <class V>
ALIGND_INLINE V to_real(Scaled<V> a) {
  return a.mantissa * power_of_two(a.exponent);
}

// The same for a mantissa near 1, but exactly 0 if it is negligible.
template <class V>
ALIGND_INLINE V to_real_or_zero(Scaled<V> a) {
  return a.exponent > Format<RealOf<V>>::kNegligible ? to_real(a) : V{};
}

// part / whole, where both are sums of the same rescaled terms. They must not be rescaled again: a huge
// exponent would swallow the change, and the shares would not add up to 1. A negligible share is exactly 0.
template <class V>
ALIGND_INLINE V share(Scaled<V> part, Scaled<V> whole) {
  return to_real_or_zero<V>({part.mantissa / whole.mantissa, part.exponent - whole.exponent});
}

// What a sweep needs of a semiring: how a score (at most 0) or a weight enters it, and a value's size, which
// can be shifted.
template <class S>
struct Levels;

template <class V>
struct Levels<Best<V>> {
  using Real = RealOf<V>;
  static ALIGND_INLINE Best<V> from_score(V score) { return {score}; }
  static ALIGND_INLINE Best<V> from_weight(V weight) { return {weight}; }
  static ALIGND_INLINE Best<V> tidy(Best<V> a) { return a; }
  static ALIGND_INLINE V of(Best<V> a) { return a.score; }
  static ALIGND_INLINE Best<V> lower(Best<V> a, V by) { return {a.score - by}; }
};

template <class V>
struct Levels<Scaled<V>> {
  using Real = RealOf<V>;
  static ALIGND_INLINE Scaled<V> from_score(V score) { return scaled_exp(score); }
  static ALIGND_INLINE Scaled<V> from_weight(V weight) { return signed_exp(weight); }
  static ALIGND_INLINE Scaled<V> tidy(Scaled<V> a) { return rescale(a); }
  static ALIGND_INLINE V of(Scaled<V> a) { return a.exponent; }
  static ALIGND_INLINE Scaled<V> lower(Scaled<V> a, V by) { return {a.mantissa, a.exponent - by}; }
};

// The log of a sweep's result, given the levels that came off its rows and the scores that came off its
// frames. Those add up to +inf if a frame is invalid.
template <class Real>
ALIGND_INLINE double log_total(Scaled<Real> total, double levels, double scores) {
  if (!(scores < kInfinity<double>)) return kNaN;
  return std::log(double(total.mantissa)) + (levels + total.exponent) * kLn2 + scores;
}

}  // namespace alignd
