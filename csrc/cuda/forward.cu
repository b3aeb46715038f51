// The sum over all paths through the CTC lattice.
#include "cuda/kernels.h"
#include "cuda/sweep.cuh"

namespace alignd::cuda {
namespace {

template <class Real>
__global__ void __launch_bounds__(kMostWarps<Real>* kLanes, 1)
    forward_kernel(const int64_t* items, const Lattice* lattices, double* totals) {
  const int64_t b = items[blockIdx.x];
  const double total = sum_paths<Real>(lattices[b], [](int) { return NoObserver{}; });
  if (threadIdx.x == 0) totals[b] = total;
}

}  // namespace

void forward(Stream& stream, std::span<const Sequence> batch, double* totals) {
  Workspace workspace;
  LatticeBatch lattices(workspace, batch, 2);
  lattices.commit(workspace, stream);
  lattices.launch_all(stream, "CTC forward", forward_kernel<float>, forward_kernel<double>, totals);
}

}  // namespace alignd::cuda
