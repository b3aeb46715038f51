// CTC decoding, which runs on the CPU.
#include "bindings/tensors.h"
#include "bindings/threads.h"
#include "cpu/decode.h"

namespace alignd::bindings {
namespace {

// All hypotheses' labels, one after another; each one's length and score; and how many each sequence has.
using Packed = std::tuple<Tensor, Tensor, Tensor, Tensor>;

Packed pack(const Tensor& place, const std::vector<cpu::Decoded>& batch) {
  int64_t hypotheses = 0, labels = 0;
  for (int64_t b = 0; b < std::ssize(batch); ++b) {
    const cpu::Decoded& decoded = batch[b];
    require(decoded.bad_frame < 0, "frame ", decoded.bad_frame, " of sequence ", b,
            decoded.bad_frame_is_empty ? " is all -inf, so there is no path" : " holds NaN or +inf");
    hypotheses += decoded.hypotheses.size();
    for (const cpu::Hypothesis& hypothesis : decoded.hypotheses) labels += hypothesis.labels.size();
  }
  const Packed packed{empty_like(place, {labels}, ScalarType::Int),
                      empty_like(place, {hypotheses}, ScalarType::Long),
                      empty_like(place, {hypotheses}, ScalarType::Double),
                      empty_like(place, {std::ssize(batch)}, ScalarType::Long)};
  int32_t* label = pointer<int32_t>(std::get<0>(packed));
  int64_t* length = pointer<int64_t>(std::get<1>(packed));
  double* score = pointer<double>(std::get<2>(packed));
  int64_t* count = pointer<int64_t>(std::get<3>(packed));
  for (const cpu::Decoded& decoded : batch) {
    *count++ = decoded.hypotheses.size();
    for (const cpu::Hypothesis& hypothesis : decoded.hypotheses) {
      label = std::copy(hypothesis.labels.begin(), hypothesis.labels.end(), label);
      *length++ = hypothesis.labels.size();
      *score++ = hypothesis.score;
    }
  }
  return packed;
}

// A `beam_size` of 0 decodes greedily.
Packed ctc_decode(Tensor log_probs, std::optional<Tensor> input_lengths, int64_t blank, bool label_loop,
                  int64_t beam_size, int64_t nbest, double beam_threshold, Tensor stop) {
  const Padded matrices(log_probs, "log_probs", false, input_lengths, "input_lengths");
  const int64_t classes = log_probs.size(2);
  require(blank >= 0 && blank < classes, "blank is ", blank, ", but the classes are 0 to ", classes - 1);
  require(beam_size >= 0 && beam_size <= kLargestAxis, "beam_size is ", beam_size, "; the most is ",
          kLargestAxis);
  require(beam_threshold >= 0, "beam_threshold must be 0 or more");
  require(stop.is_cpu() && stop.scalar_type() == ScalarType::Bool && stop.numel() == 1,
          "stop must be one bool");
  const cpu::BeamOptions beam{beam_size, nbest, beam_threshold, pointer<uint8_t>(stop)};

  struct NoScratch {};
  std::vector<cpu::Decoded> batch(matrices.size());
  for_each_item<NoScratch>(
      batch.size(),
      [&](int64_t b) { return double(matrices[b].frames) * (classes / 4.0 + 80.0 * beam_size); },
      [&](NoScratch&, int64_t b) {
        const cpu::DecodeInput input{matrices[b], int32_t(blank), label_loop};
        batch[b] = beam_size ? cpu::decode_with_beam(input, beam) : cpu::decode_greedily(input);
      });
  return pack(log_probs, batch);
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) { library.impl("ctc_decode", TORCH_BOX(&ctc_decode)); }

}  // namespace alignd::bindings
