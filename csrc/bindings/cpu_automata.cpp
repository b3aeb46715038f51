// The ops on automata on the CPU.
#include "bindings/automaton_ops.h"
#include "bindings/sequences.h"
#include "bindings/threads.h"
#include "cpu/automaton.h"

namespace alignd::bindings {
namespace {

struct Cpu {
  explicit Cpu(const Tensor& place) { require_on_cpu(place); }

  static double cells(const Walk& w) {
    return double(w.emissions.frames + 30) * double(w.automaton->edges.size() + 32);
  }

  void viterbi(std::span<const Walk> batch, std::span<const PathOutput> outputs, double* totals) {
    for_each_item<cpu::AutomatonViterbi>(
        batch.size(), [&](int64_t b) { return cells(batch[b]) / 4; },
        [&](cpu::AutomatonViterbi& kernel, int64_t b) { totals[b] = kernel(batch[b], outputs[b]); });
  }

  // `outputs` is empty if only the totals are wanted.
  void baum_welch(std::span<const Walk> batch, std::span<const OccupancyOutput> outputs, bool logs,
                  double* totals) {
    for_each_item<cpu::BaumWelch>(
        batch.size(), [&](int64_t b) { return cells(batch[b]); },
        [&](cpu::BaumWelch& kernel, int64_t b) {
          totals[b] = kernel(batch[b], outputs.empty() ? nullptr : &outputs[b], logs);
        });
  }
};

// The CTC lattice's 2L + 1 states and then an end state, which has a copy of each edge into the last two.
std::tuple<Tensor, Tensor> ctc_automata(Tensor targets, Tensor lengths, int64_t blank, bool label_loop) {
  const auto batch = Sequences::of_targets(targets, lengths, blank, label_loop);
  const Tensor ends = empty_like(targets, {2, batch.size()}, ScalarType::Int);
  std::vector<int32_t> rows[4];
  int64_t start = 0;
  for (int32_t b = 0; b < batch.size(); ++b) {
    const Sequence& s = batch[b];
    const int64_t end = 2 * s.length + 1;
    require(start + end <= kLargestAxis, "the automata would have more than ", kLargestAxis, " states");
    const auto add = [&](int64_t from, int64_t to, int32_t label) {
      rows[0].push_back(start + from), rows[1].push_back(start + to), rows[2].push_back(label),
          rows[3].push_back(b);
    };
    for (int64_t to = 0; to < end; ++to) {
      const bool is_label = to & 1, skips = is_label && to > 1 && !(label_loop && s.repeats(to / 2));
      const int64_t lowest = std::max<int64_t>(0, to - 1 - skips), highest = to - (is_label && !label_loop);
      for (int64_t from = lowest; from <= highest; ++from) {
        add(from, to, s.class_of(to));
        if (to >= end - 2) add(from, end, s.class_of(to));
      }
    }
    pointer<int32_t>(ends)[b] = start;
    pointer<int32_t>(ends)[batch.size() + b] = start + end;
    start += end + 1;
  }
  const Tensor edges = empty_like(targets, {4, std::ssize(rows[0])}, ScalarType::Int);
  int32_t* next = pointer<int32_t>(edges);
  for (const auto& row : rows) next = std::copy(row.begin(), row.end(), next);
  return {edges, ends};
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  register_automaton_ops<Cpu>(library);
  library.impl("ctc_automata", TORCH_BOX(&ctc_automata));
}

}  // namespace alignd::bindings
