// Tells a full device from a broken one.
#include "bindings/cuda_stream.h"

namespace alignd::bindings {

// After a fault every call on the device fails, allocations too. A device that still works was out of memory.
void explain_failed_allocation(const Tensor& place) {
  if (!place.is_cuda()) throw std::bad_alloc();
  const TorchStream stream(place);
  cuda::check(cudaStreamSynchronize(stream.handle()), "reported by an earlier kernel");
  throw std::runtime_error(
      "CUDA out of memory. An alignd op could not allocate its results or its scratch space.");
}

}  // namespace alignd::bindings
