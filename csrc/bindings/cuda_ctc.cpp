// The ops on CTC lattices and on automata, on a CUDA device.
#include "bindings/automaton_ops.h"
#include "bindings/ctc_ops.h"
#include "bindings/cuda_stream.h"
#include "cuda/kernels.h"

namespace alignd::bindings {
namespace {

struct Cuda {
  explicit Cuda(const Tensor& place) : stream(place) {}

  void viterbi(std::span<const Sequence> batch, std::span<const AlignmentOutput> outputs, double* totals) {
    cuda::viterbi(stream, batch, outputs, totals);
  }

  void forward(std::span<const Sequence> batch, double* totals) { cuda::forward(stream, batch, totals); }

  void occupancies(std::span<const Sequence> batch, std::span<const OccupancyOutput> outputs,
                   double* totals) {
    cuda::occupancies(stream, batch, outputs, totals);
  }

  void real_targets(std::span<const RealTargets> batch, RealPass pass) {
    cuda::real_targets(stream, batch, pass);
  }

  void viterbi(std::span<const Walk> batch, std::span<const PathOutput> outputs, double* totals) {
    cuda::viterbi(stream, batch, outputs, totals);
  }

  void baum_welch(std::span<const Walk> batch, std::span<const OccupancyOutput> outputs, bool logs,
                  double* totals) {
    cuda::baum_welch(stream, batch, outputs, logs, totals);
  }

  void inspect(std::span<const Emissions> list, std::span<const int64_t> offsets, double* norms,
               Inspection* found) {
    cuda::inspect(stream, list, offsets, norms, found);
  }

  TorchStream stream;
};

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CUDA, library) {
  register_ctc_ops<Cuda>(library);
  register_automaton_ops<Cuda>(library);
}

}  // namespace alignd::bindings
