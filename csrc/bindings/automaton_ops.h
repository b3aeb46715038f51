// The ops on automata, written once for any Backend, as in ctc_ops.h.
#pragma once

#include "bindings/walks.h"

namespace alignd::bindings {

template <class Backend>
std::tuple<Tensor, Tensor, Tensor> graph_best_paths(Tensor scores, Tensor lengths, Tensor edges,
                                                    Tensor weights, Tensor ends) {
  const Walks batch(scores, lengths, edges, weights, ends);
  Backend backend(scores);
  const Tensor totals = empty_like(scores, {batch.size()}, ScalarType::Double);
  const Tensor classes = filled_like(scores, {scores.size(0), batch.size()}, ScalarType::Int, 0);
  const Tensor taken = filled_like(scores, {scores.size(0), batch.size()}, ScalarType::Int, -1);
  std::vector<PathOutput> outputs;
  for (int64_t b = 0; b < batch.size(); ++b) {
    const int64_t first = classes.numel() > 0 ? b : 0;
    outputs.push_back({pointer<int32_t>(classes) + first, pointer<int32_t>(taken) + first, batch.size()});
  }
  backend.viterbi(batch.all(), outputs, pointer<double>(totals));
  return {totals, classes, taken};
}

template <class Backend>
Tensor graph_forward(Tensor scores, Tensor lengths, Tensor edges, Tensor weights, Tensor ends) {
  const Walks batch(scores, lengths, edges, weights, ends);
  Backend backend(scores);
  const Tensor totals = empty_like(scores, {batch.size()}, ScalarType::Double);
  backend.baum_welch(batch.all(), {}, false, pointer<double>(totals));
  return totals;
}

template <class Backend, bool Logs>
std::tuple<Tensor, Tensor> graph_occupancies(Tensor scores, Tensor lengths, Tensor edges, Tensor weights,
                                             Tensor ends) {
  const Walks batch(scores, lengths, edges, weights, ends);
  Backend backend(scores);
  const Tensor totals = empty_like(scores, {batch.size()}, ScalarType::Double);
  const Shares shares(scores, Logs ? -kInfinity<double> : 0);
  backend.baum_welch(batch.all(), shares.outputs, Logs, pointer<double>(totals));
  return {totals, shares.tensor};
}

template <class Backend, class Library>
void register_automaton_ops(Library& library) {
  library.impl("graph_best_paths", TORCH_BOX(&graph_best_paths<Backend>));
  library.impl("graph_forward", TORCH_BOX(&graph_forward<Backend>));
  library.impl("graph_occupancies", TORCH_BOX((&graph_occupancies<Backend, false>)));
  library.impl("graph_log_occupancies", TORCH_BOX((&graph_occupancies<Backend, true>)));
}

}  // namespace alignd::bindings
