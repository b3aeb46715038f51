// CTC decoding, the scoring of candidates and the writing of tokens, which run on the CPU.
#include "bindings/tensors.h"
#include "bindings/threads.h"
#include "cpu/candidates.h"
#include "cpu/decode.h"
#include "cpu/json_rows.h"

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

std::span<const int32_t> read_integers(const Tensor& tensor, const char* name) {
  require(tensor.is_cpu() && tensor.scalar_type() == ScalarType::Int && tensor.is_contiguous(), name,
          " must be contiguous int32 on the CPU");
  require(tensor.numel() <= kLargestAxis / 4, name, " has more than ", kLargestAxis / 4, " values");
  return {pointer<const int32_t>(tensor), size_t(tensor.numel())};
}

// `edges` has three values for each edge, and `counts` says how many edges each candidate has.
Tensor score_candidates(Tensor log_probs, Tensor edges, Tensor labels, Tensor counts, int64_t blank,
                        bool label_loop) {
  require_axes(log_probs, "log_probs", 2, "(frames, classes)");
  const Emissions emissions = read_emissions(log_probs, "log_probs", 0);
  const int64_t classes = emissions.classes;
  require(blank >= 0 && blank < classes, "blank is ", blank, ", but the classes are 0 to ", classes - 1);
  const auto table = read_integers(edges, "edges");
  std::span rest{reinterpret_cast<const cpu::WordEdge*>(table.data()), table.size() / 3};
  auto unread = read_integers(labels, "labels");
  std::vector<cpu::Candidate> candidates;
  for (const int32_t count : read_integers(counts, "counts")) {
    const int64_t index = candidates.size();
    require(count >= 0 && count <= std::ssize(rest), "candidate ", index, " has more edges than were given");
    candidates.push_back({rest.first(count), unread.data()});
    int32_t reached = 0;
    for (const cpu::WordEdge e : rest.first(count)) {
      require(e.from >= reached && e.to > e.from && e.to <= count, "candidate ", index,
              " has an edge from node ", e.from, " to node ", e.to,
              "; edges must be in order, lead forward, and leave no gaps in the nodes' numbers");
      require(e.length >= 0 && e.length <= std::ssize(unread), "candidate ", index,
              " has more labels than were given");
      for (const int32_t label : unread.first(e.length)) {
        require(label >= 0 && label < classes && label != blank, "candidate ", index, " has the label ",
                label, ", but the classes are 0 to ", classes - 1, " and the blank is ", blank);
      }
      reached = e.from;
      unread = unread.subspan(e.length);
    }
    rest = rest.subspan(count);
  }
  const Tensor totals = empty_like(log_probs, {std::ssize(candidates)}, ScalarType::Double);
  cpu::score_candidates(emissions, candidates, blank, label_loop, pointer<double>(totals));
  return totals;
}

Tensor json_rows(Tensor columns) {
  require(columns.scalar_type() == ScalarType::Byte && columns.is_contiguous(),
          "columns must be contiguous bytes");
  const cpu::JsonTable table({pointer<const char>(columns), size_t(columns.numel())});
  const Tensor rows = empty_like(columns, {int64_t(table.size())}, ScalarType::Byte);
  table.write_rows(pointer<char>(rows));
  return rows;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("json_rows", TORCH_BOX(&json_rows));
  library.impl("ctc_decode", TORCH_BOX(&ctc_decode));
  library.impl("score_candidates", TORCH_BOX(&score_candidates));
}

}  // namespace alignd::bindings
