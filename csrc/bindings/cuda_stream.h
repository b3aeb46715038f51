// Torch's current stream and its allocator, as the launchers want them.
#pragma once

#include <torch/csrc/stable/accelerator.h>

#include "bindings/tensors.h"
#include "cuda/stream.h"

namespace alignd::bindings {

// Makes the device of `place` the current one while it lasts.
class TorchStream final : public cuda::Stream {
 public:
  explicit TorchStream(const Tensor& place) : place_(place), guard_(device_of(place)) {
    // This library has a CUDA runtime of its own.
    cuda::check(cudaSetDevice(place.get_device_index()), "choosing the device");
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(place.get_device_index(), &handle_));
  }

  cudaStream_t handle() const override { return static_cast<cudaStream_t>(handle_); }

  // Torch gives freed memory only to later work on the same stream, so it can go back before the kernels run.
  std::vector<std::byte*> allocate(std::span<const int64_t> sizes) override {
    int64_t total = 0;
    for (const int64_t size : sizes) {
      if (__builtin_add_overflow(total, round_up(size, kAlignment), &total))
        explain_failed_allocation(place_);
    }
    std::byte* next = pointer<std::byte>(memory_.emplace_back(empty_like(place_, {total}, ScalarType::Byte)));
    std::vector<std::byte*> regions;
    for (const int64_t size : sizes)
      regions.push_back(std::exchange(next, next + round_up(size, kAlignment)));
    return regions;
  }

 private:
  static int32_t device_of(const Tensor& place) {
    require(place.is_cuda(), "the first argument is on the CPU, so the others must be too");
    return place.get_device_index();
  }

  Tensor place_;
  torch::stable::accelerator::DeviceGuard guard_;
  void* handle_ = nullptr;
  std::vector<Tensor> memory_;
};

}  // namespace alignd::bindings
