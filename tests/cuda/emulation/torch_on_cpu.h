// Included before each CUDA binding, to register it as torch.ops.alignd_emulated and let it take CPU tensors.
#pragma once

#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>

#include "cuda_runtime.h"

#undef STABLE_TORCH_LIBRARY_IMPL
#define STABLE_TORCH_LIBRARY_IMPL(space, key, library) \
  _STABLE_TORCH_LIBRARY_IMPL(space##_emulated, CPU, library, 0)

#define is_cuda is_cpu

// The real one refuses to run without an accelerator.
#define DeviceGuard NoDeviceGuard
namespace torch::stable::accelerator {
struct NoDeviceGuard {
  explicit NoDeviceGuard(int32_t) {}
};
}  // namespace torch::stable::accelerator

// Torch reads CPU tensors without waiting for any stream.
inline AOTITorchError aoti_torch_get_current_cuda_stream(int32_t, void** stream) {
  static CUstream_st current{.eager = true};
  *stream = &current;
  return AOTI_TORCH_SUCCESS;
}
