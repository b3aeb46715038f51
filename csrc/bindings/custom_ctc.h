// CTC with real-valued targets, for any Backend of ctc_ops.h.
#pragma once

#include <numeric>

#include "bindings/sequences.h"
#include "common/real_targets.h"

namespace alignd::bindings {

inline void check_real_targets(const Tensor& log_probs, const Tensor& means, const Tensor& values,
                               const Sequences& batch, double sigma) {
  require(sigma > 0 && sigma < kInfinity<double>, "sigma must be above 0 and finite");
  require_axes(means, "realval", 3, "(batch, frames, dimensions)");
  require_axes(values, "targets_realval", 3, "(batch, labels, dimensions)");
  require(means.size(0) == batch.size() && means.size(1) == log_probs.size(1), "log_probs has ", batch.size(),
          " sequences of ", log_probs.size(1), " frames, but realval has ", means.size(0), " of ",
          means.size(1));
  require(values.size(0) == batch.size() && values.size(2) == means.size(2), "realval has ", batch.size(),
          " sequences and ", means.size(2), " dimensions, but targets_realval has ", values.size(0), " and ",
          values.size(2));
  for (int64_t b = 0; b < batch.size(); ++b) {
    require(batch[b].length <= values.size(1), "sequence ", b, " has ", batch[b].length,
            " labels, but targets_realval has values for ", values.size(1));
  }
  const ScalarType type = log_probs.scalar_type();
  require(type == ScalarType::Float || type == ScalarType::Double, "log_probs must be float32 or float64");
  for (const Tensor& other : {means, values}) {
    require(other.device() == log_probs.device(),
            "realval and targets_realval must be on the device of log_probs");
    require(other.scalar_type() == type && other.is_contiguous(),
            "realval and targets_realval must be contiguous and of the type of log_probs");
  }
}

// The log-likelihoods, and their gradients in log_probs and in the means. Without `gradients` those have no
// frames.
template <class Backend>
std::tuple<Tensor, Tensor, Tensor> custom_ctc(Tensor log_probs, Tensor targets, Tensor means, Tensor values,
                                              Tensor input_lengths, Tensor target_lengths, double sigma,
                                              int64_t blank, int64_t plain, bool gradients) {
  const auto batch = Sequences::padded(log_probs, false, targets, input_lengths, target_lengths, blank, true);
  check_real_targets(log_probs, means, values, batch, sigma);
  const int64_t classes = log_probs.size(2), dimensions = means.size(2), element = log_probs.element_size();
  require(plain >= 0 && plain < classes, "BLANK_1 is ", plain, ", but the classes are 0 to ", classes - 1);
  Backend backend(log_probs);

  int64_t cells = 0, longest = 0;
  for (const Sequence& s : batch.all())
    cells += s.emissions.frames * (s.length + 1), longest = std::max(longest, s.length);
  const ScalarType type = log_probs.scalar_type();
  const int64_t frames = gradients ? log_probs.size(1) : 0;
  const Tensor totals = empty_like(log_probs, {batch.size()}, ScalarType::Double);
  const Tensor scores = empty_like(log_probs, {cells}, type);
  const Tensor shares = filled_like(log_probs, {gradients ? cells : 0}, type, 0);
  const Tensor by_class = filled_like(log_probs, {batch.size(), frames, classes}, type, 0);
  const Tensor by_mean = filled_like(log_probs, {batch.size(), frames, dimensions}, type, 0);
  const auto at = [&](const Tensor& tensor, int64_t i) {
    return pointer<char>(tensor) + (tensor.numel() > 0 ? i * element : 0);
  };

  std::vector<int32_t> columns(longest);
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<RealTargets> items;
  std::vector<Sequence> lattices;
  std::vector<OccupancyOutput> outputs;
  for (int64_t b = 0, cell = 0; b < batch.size(); ++b) {
    const Sequence& s = batch[b];
    const int64_t width = s.length + 1;
    items.push_back({s, dimensions, int32_t(plain), sigma, at(means, b * means.size(1) * dimensions),
                     at(values, b * values.size(1) * dimensions), at(scores, cell), at(shares, cell),
                     at(by_class, b * frames * classes), at(by_mean, b * frames * dimensions)});
    const Emissions positions{at(scores, cell), s.emissions.dtype, s.emissions.frames, width, width, 1};
    lattices.push_back({positions, columns.data(), s.length, int32_t(s.length), true, s.labels});
    outputs.push_back({at(shares, cell), width});
    cell += s.emissions.frames * width;
  }

  backend.real_targets(items, RealPass::kScores);
  if (gradients) {
    backend.occupancies(lattices, outputs, pointer<double>(totals));
    backend.real_targets(items, RealPass::kGradients);
  } else {
    backend.forward(lattices, pointer<double>(totals));
  }
  return {totals, by_class, by_mean};
}

}  // namespace alignd::bindings
