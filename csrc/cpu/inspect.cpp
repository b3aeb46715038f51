// One pass over every value of the emissions: their softmax denominators, and what is wrong with them.
#include <cmath>
#include <tuple>

#include "cpu/buffer.h"
#include "cpu/ctc.h"
#include "cpu/simd.h"

namespace alignd::cpu {
namespace {

// Frames go in blocks, pass by pass, so that the long chains of neighbouring frames overlap.
constexpr int64_t kBlock = 8;

template <class Real>
bool is_distribution(const Real* frame, int64_t classes) {
  double sum = 0;
  for (int64_t c = 0; c < classes; ++c) {
    if (frame[c] < 0 || frame[c] > 1) return false;
    sum += frame[c];
  }
  return std::abs(sum - 1) <= kProbabilityTolerance;
}

template <class T>
Inspection inspect_as(const Emissions e, double* norms, Buffer<Widened<T>>& buffer) {
  using Real = Widened<T>;
  using V = Vector<Real>;
  constexpr int W = kLanes<Real>;
  const int64_t width = round_up(e.classes, W), rows = std::min(kBlock, e.frames);
  Real* copies = buffer.reserve(rows * width);
  std::fill_n(copies, rows * width, -kInfinity<Real>);

  double total = 0;
  bool probabilities = e.frames > 0;
  for (int64_t first = 0; first < e.frames; first += kBlock) {
    const int64_t count = std::min(kBlock, e.frames - first);
    for (int64_t f = 0; f < count; ++f) {
      const T* from = e.frame<T>(first + f);
      Real* to = copies + f * width;
      if (e.class_stride == 1) {
        for (int64_t c = 0; c < e.classes; ++c) to[c] = widen(from[c]);
      } else {
        for (int64_t c = 0; c < e.classes; ++c) to[c] = widen(from[c * e.class_stride]);
      }
    }
    Real tops[kBlock], sums[kBlock];
    for (int64_t f = 0; f < count; ++f) {
      V top = splat<V>(-kInfinity<Real>);
      // smaller() turns NaN into +inf.
      for (int64_t c = 0; c < width; c += W) {
        top = larger(smaller(load<V>(copies + f * width + c), splat<V>(kInfinity<Real>)), top);
      }
      tops[f] = fold_max(top)[0];
      if (tops[f] == kInfinity<Real>) return {kNaN, double(first + f), 0};
    }
    for (int64_t f = 0; f < count; ++f) {
      V sum{};
      // The next block comes in from memory while this pass computes.
      const T* ahead = e.frame<T>(std::min(first + kBlock + f, e.frames - 1));
      for (int64_t c = 0; c < width; c += W) {
        __builtin_prefetch(ahead + c * e.class_stride);
        sum += to_real(scaled_exp(load<V>(copies + f * width + c) - tops[f]));
      }
      sums[f] = sum_lanes(sum);
    }
    for (int64_t f = 0; f < count; ++f) {
      total += norms[first + f] = double(tops[f]) + std::log(sums[f]);
      probabilities = probabilities && is_distribution(copies + f * width, e.classes);
    }
  }
  return {total, -1, double(probabilities)};
}

}  // namespace

struct Inspector::Scratch : std::tuple<Buffer<float>, Buffer<double>> {};

Inspector::Inspector() : scratch_(std::make_unique<Scratch>()) {}
Inspector::~Inspector() = default;

Inspection Inspector::operator()(const Emissions& emissions, double* norms) {
  return with_element_type(emissions.dtype, [&]<class T>(T) {
    return inspect_as<T>(emissions, norms, std::get<Buffer<Widened<T>>>(*scratch_));
  });
}

}  // namespace alignd::cpu
