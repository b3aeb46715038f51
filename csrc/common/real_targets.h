// CTC whose labels carry real values: what comes before and after an ordinary forward-backward pass.
//
// That pass runs on *position scores*, which have a column for each label of the target and then one for the
// blank. With mu the frame's predicted values, label j scores
//
//   log_probs[t, y[j]] + the sum over d of log Normal(x[j, d]; mu[t, d], sigma)
//
// or just the first term if it is the plain label. Its occupancy q[t, j] then gives both gradients.
#pragma once

#include "common/ctc.h"

namespace alignd {

enum class RealPass { kScores, kGradients };

// One utterance. The arrays are contiguous, and they and the emissions are all float or all double.
struct RealTargets {
  Sequence sequence;
  int64_t dimensions;
  int32_t plain;  // the label that has no values
  double sigma;
  const void* means;      // [frames][dimensions]
  const void* values;     // [length][dimensions]
  void* positions;        // [frames][length + 1] the scores, written by the first pass
  const void* shares;     // the same shape: their occupancies, read by the second
  void* class_gradients;  // [frames][classes] of the log-likelihood; they start as zeros
  void* mean_gradients;   // [frames][dimensions] likewise

  // One of `lanes` threads' part of frame t. No two write to one place, and sums go in a fixed order.
  ALIGND_INLINE void run(RealPass pass, int64_t t, int lane, int lanes) const {
    if (sequence.emissions.dtype == DType::kFloat64) {
      pass == RealPass::kScores ? score<double>(t, lane, lanes) : differentiate<double>(t, lane, lanes);
    } else {
      pass == RealPass::kScores ? score<float>(t, lane, lanes) : differentiate<float>(t, lane, lanes);
    }
  }

 private:
  ALIGND_INLINE int32_t label(int64_t j) const {
    return j < sequence.length ? sequence.labels[j] : sequence.blank;
  }
  ALIGND_INLINE bool has_values(int64_t j) const {
    return j < sequence.length && sequence.labels[j] != plain;
  }

  template <class Real>
  ALIGND_INLINE void score(int64_t t, int lane, int lanes) const {
    constexpr double kLogRootTwoPi = 0.9189385332046727;
    const Real peak = -double(dimensions) * (kLogRootTwoPi + std::log(sigma)), scale = 1 / sigma;
    const Real* mean = static_cast<const Real*>(means) + t * dimensions;
    Real* out = static_cast<Real*>(positions) + t * (sequence.length + 1);
    for (int64_t j = lane; j <= sequence.length; j += lanes) {
      Real score = sequence.emissions.frame<Real>(t)[label(j) * sequence.emissions.class_stride];
      if (has_values(j)) {
        const Real* value = static_cast<const Real*>(values) + j * dimensions;
        Real squares = 0;
        for (int64_t d = 0; d < dimensions; ++d) {
          const Real deviation = (value[d] - mean[d]) * scale;
          squares += deviation * deviation;
        }
        score += peak - squares / 2;
      }
      out[j] = score;
    }
  }

  template <class Real>
  ALIGND_INLINE void differentiate(int64_t t, int lane, int lanes) const {
    const Real scale = 1 / sigma;
    const Real* mean = static_cast<const Real*>(means) + t * dimensions;
    const Real* share = static_cast<const Real*>(shares) + t * (sequence.length + 1);
    Real* by_class = static_cast<Real*>(class_gradients) + t * sequence.emissions.classes;
    Real* by_mean = static_cast<Real*>(mean_gradients) + t * dimensions;
    for (int64_t j = 0; j <= sequence.length; ++j) {
      if (share[j] == 0) continue;
      if (label(j) % lanes == lane) by_class[label(j)] += share[j];
      if (!has_values(j)) continue;
      const Real *value = static_cast<const Real*>(values) + j * dimensions, weight = share[j] * scale;
      for (int64_t d = lane; d < dimensions; d += lanes) by_mean[d] += (value[d] - mean[d]) * scale * weight;
    }
  }
};

}  // namespace alignd
