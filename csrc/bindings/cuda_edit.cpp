// Edit distance on a CUDA device. Only the lengths visit the host.
#include "bindings/cuda_stream.h"
#include "bindings/token_pairs.h"
#include "cuda/kernels.h"

namespace alignd::bindings {
namespace {

std::vector<cuda::TokenPair> listed(const TokenPairs& pairs) {
  std::vector<cuda::TokenPair> list;
  for (int64_t i = 0; i < pairs.size(); ++i) list.push_back({pairs.a[i], pairs.b[i]});
  return list;
}

Tensor edit_distance(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  TorchStream stream(a);
  const TokenPairs pairs(a, a_len, b, b_len);
  const Tensor distances = empty_like(a, {pairs.size()}, ScalarType::Int);
  cuda::edit_distances(stream, listed(pairs), pointer<int32_t>(distances));
  return distances;
}

Tensor edit_rows(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  TorchStream stream(a);
  const TokenPairs pairs(a, a_len, b, b_len);
  const Tensor rows = empty_like(a, {pairs.size(), pairs.b.width() + 1}, ScalarType::Int);
  cuda::edit_rows(stream, listed(pairs), rows.size(1), pointer<int32_t>(rows));
  return rows;
}

Tensor edit_step(Tensor last_row, Tensor a, Tensor a_n, Tensor a_ended, Tensor b, Tensor b_len) {
  TorchStream stream(last_row);
  const StepArguments arguments(last_row, a, false, a_n, a_ended, b, b_len);
  const Tensor rows = empty_like(last_row, {last_row.size(0), last_row.size(1)}, ScalarType::Int);
  cuda::edit_steps(stream, arguments.steps(), pointer<int32_t>(rows));
  return rows;
}

Tensor edit_reduce(Tensor last_row, Tensor a, Tensor a_n, Tensor a_ended, Tensor b, Tensor b_len,
                   bool optimal_completion, std::optional<int64_t> blank) {
  TorchStream stream(last_row);
  const StepArguments arguments(last_row, a, true, a_n, a_ended, b, b_len);
  const Tensor results = empty_like(last_row, {last_row.size(0), a.size(1)}, ScalarType::Int);
  cuda::edit_reductions(stream, arguments.steps(), read_reduction(optimal_completion, blank),
                        pointer<int32_t>(results));
  return results;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CUDA, library) {
  library.impl("edit_distance", TORCH_BOX(&edit_distance));
  library.impl("edit_rows", TORCH_BOX(&edit_rows));
  library.impl("edit_step", TORCH_BOX(&edit_step));
  library.impl("edit_reduce", TORCH_BOX(&edit_reduce));
}

}  // namespace alignd::bindings
