// The CTC ops, written once for any Backend: a class, made from a tensor on its device, that runs a batch.
#pragma once

#include <cmath>

#include "bindings/custom_ctc.h"
#include "bindings/sequences.h"

namespace alignd::bindings {

template <class Backend>
std::tuple<Tensor, Tensor> forced_align(Tensor log_probs, Tensor targets, std::optional<Tensor> input_lengths,
                                        std::optional<Tensor> target_lengths, int64_t blank,
                                        bool label_loop) {
  const auto batch =
      Sequences::padded(log_probs, false, targets, input_lengths, target_lengths, blank, label_loop);
  Backend backend(log_probs);
  const int64_t width = log_probs.size(1), element = log_probs.element_size();
  Tensor paths = empty_like(log_probs, {batch.size(), width}, ScalarType::Int);
  Tensor scores = empty_like(log_probs, {batch.size(), width}, log_probs.scalar_type());
  const Tensor totals = empty_like(log_probs, {batch.size()}, ScalarType::Double);

  std::vector<AlignmentOutput> outputs(batch.size());
  bool padding = false;
  for (int64_t b = 0; b < batch.size(); ++b) {
    outputs[b].path = pointer<int32_t>(paths) + b * width;
    outputs[b].frame_scores = pointer<char>(scores) + b * width * element;
    padding |= batch[b].emissions.frames < width;
  }
  if (padding) {
    torch::stable::fill_(paths, double(blank));
    torch::stable::zero_(scores);
  }
  backend.viterbi(batch.all(), outputs, pointer<double>(totals));

  const Tensor host = on_host(totals, ScalarType::Double);
  for (int64_t b = 0; b < batch.size(); ++b) {
    if (const double total = pointer<double>(host)[b]; !std::isfinite(total)) batch.refuse_score(b, total);
  }
  return {targets.scalar_type() == ScalarType::Int ? paths : converted(paths, ScalarType::Long), scores};
}

template <class Backend>
Tensor forward_sums(const Tensor& place, const Sequences& batch) {
  Backend backend(place);
  const Tensor totals = empty_like(place, {batch.size()}, ScalarType::Double);
  backend.forward(batch.all(), pointer<double>(totals));
  return totals;
}

template <class Backend>
Tensor ctc_forward(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths,
                   int64_t blank, bool label_loop) {
  return forward_sums<Backend>(log_probs, Sequences::padded(log_probs, true, targets, input_lengths,
                                                            target_lengths, blank, label_loop));
}

template <class Backend>
std::tuple<Tensor, Tensor> ctc_occupancies(Tensor log_probs, Tensor targets, Tensor input_lengths,
                                           Tensor target_lengths, int64_t blank, bool label_loop) {
  const auto batch =
      Sequences::padded(log_probs, true, targets, input_lengths, target_lengths, blank, label_loop);
  Backend backend(log_probs);
  const Tensor totals = empty_like(log_probs, {batch.size()}, ScalarType::Double);
  const Shares shares(log_probs, 0);
  backend.occupancies(batch.all(), shares.outputs, pointer<double>(totals));
  return {totals, shares.tensor};
}

// The best paths' scores, and their (batch, frames) classes: 0 on padded frames, and unspecified where the
// score is not finite.
template <class Backend>
std::tuple<Tensor, Tensor> ctc_best_paths(Tensor log_probs, Tensor targets, Tensor input_lengths,
                                          Tensor target_lengths, int64_t blank, bool label_loop) {
  const auto batch =
      Sequences::padded(log_probs, true, targets, input_lengths, target_lengths, blank, label_loop);
  Backend backend(log_probs);
  const Tensor totals = empty_like(log_probs, {batch.size()}, ScalarType::Double);
  const Tensor paths = filled_like(log_probs, {batch.size(), log_probs.size(0)}, ScalarType::Int, 0);
  std::vector<AlignmentOutput> outputs(batch.size());
  for (int64_t b = 0; b < batch.size(); ++b)
    outputs[b].path = pointer<int32_t>(paths) + b * log_probs.size(0);
  backend.viterbi(batch.all(), outputs, pointer<double>(totals));
  return {totals, paths};
}

template <class Backend>
Tensor ragged_forward(std::vector<Tensor> emissions, Tensor targets, Tensor items) {
  const auto batch = Sequences::ragged(emissions, targets, items);
  return forward_sums<Backend>(emissions[0], batch);
}

// Where each matrix's frames start when all are laid end to end, and then their total.
inline std::vector<int64_t> frame_offsets(const std::vector<Tensor>& emissions) {
  std::vector<int64_t> offsets{0};
  for (const Tensor& tensor : emissions) offsets.push_back(offsets.back() + tensor.size(0));
  return offsets;
}

template <class Backend>
std::tuple<Tensor, Tensor> ragged_inspect(std::vector<Tensor> emissions) {
  const std::vector<Emissions> list = Sequences::read_list(emissions);
  Backend backend(emissions[0]);
  const std::vector<int64_t> offsets = frame_offsets(emissions);
  const Tensor norms = empty_like(emissions[0], {offsets.back()}, ScalarType::Double);
  const Tensor found = empty_like(emissions[0], {std::ssize(list), 3}, ScalarType::Double);
  backend.inspect(list, offsets, pointer<double>(norms), pointer<Inspection>(found));
  return {norms, found};
}

template <class Backend>
std::tuple<Tensor, Tensor, Tensor, Tensor> ragged_align(std::vector<Tensor> emissions, Tensor targets,
                                                        Tensor items, Tensor norms) {
  const auto batch = Sequences::ragged(emissions, targets, items);
  const Tensor& place = emissions[0];
  const std::vector<int64_t> offsets = frame_offsets(emissions);
  require(norms.scalar_type() == ScalarType::Double && norms.numel() == offsets.back() &&
              norms.is_contiguous() && norms.device() == place.device(),
          "norms must be what ragged_inspect gave for these emissions");
  Backend backend(place);
  int64_t frames = 0;
  for (const Sequence& sequence : batch.all()) frames += sequence.emissions.frames;
  const Tensor totals = empty_like(place, {batch.size()}, ScalarType::Double);
  const Tensor paths = empty_like(place, {frames}, ScalarType::Int);
  const Tensor spans = empty_like(place, {batch.label_count(), 2}, ScalarType::Long);
  const Tensor confidences = empty_like(place, {batch.label_count()}, ScalarType::Double);

  std::vector<AlignmentOutput> outputs;
  AlignmentOutput next{pointer<int32_t>(paths), nullptr, pointer<int64_t>(spans),
                       pointer<double>(confidences), nullptr};
  for (int64_t b = 0; b < batch.size(); ++b) {
    next.norms = pointer<double>(norms) + offsets[batch.source(b)];
    outputs.push_back(next);
    next.path += batch[b].emissions.frames;
    next.spans += 2 * batch[b].length;
    next.confidences += batch[b].length;
  }
  backend.viterbi(batch.all(), outputs, pointer<double>(totals));
  return {totals, paths, spans, confidences};
}

template <class Backend, class Library>
void register_ctc_ops(Library& library) {
  library.impl("forced_align", TORCH_BOX(&forced_align<Backend>));
  library.impl("ctc_forward", TORCH_BOX(&ctc_forward<Backend>));
  library.impl("ctc_occupancies", TORCH_BOX(&ctc_occupancies<Backend>));
  library.impl("ctc_best_paths", TORCH_BOX(&ctc_best_paths<Backend>));
  library.impl("custom_ctc", TORCH_BOX(&custom_ctc<Backend>));
  library.impl("ragged_inspect", TORCH_BOX(&ragged_inspect<Backend>));
  library.impl("ragged_align", TORCH_BOX(&ragged_align<Backend>));
  library.impl("ragged_forward", TORCH_BOX(&ragged_forward<Backend>));
}

}  // namespace alignd::bindings
