// Where the launchers queue their work and get their memory.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace alignd::cuda {

inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(status) + " (" + what + ")");
}

// A stream of the current device.
class Stream {
 public:
  static constexpr int64_t kAlignment = 16;

  virtual ~Stream() = default;
  virtual cudaStream_t handle() const = 0;
  // An aligned region of device memory for each size. They last until the work queued so far, and until this
  // object's end, is done.
  virtual std::vector<std::byte*> allocate(std::span<const int64_t> sizes) = 0;
};

}  // namespace alignd::cuda
