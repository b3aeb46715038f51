// Checks a user's function against its schema, and registers it. The JIT writes the code that uses this.
#pragma once

#include <concepts>

#include "user/op.h"

#ifdef __CUDACC__
#include <torch/csrc/stable/accelerator.h>
#endif

namespace alignd::binding {

// An argument that a parameter takes only if its type is T, or a reference to T.
template <class T>
struct Exactly {
  template <class Parameter>
    requires std::same_as<std::remove_const_t<Parameter>, T>
  operator Parameter&() const;
};

#ifdef __CUDACC__
inline constexpr const char* kBackEnd = "CUDA";

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(status));
}

// The GPU of the tensors in an argument, unless there are none on one. All must agree with `found`.
template <class T>
void find_gpu(const T& argument, std::optional<int>& found) {
  if constexpr (std::same_as<T, Tensor>) {
    if (!argument.defined() || !argument.is_cuda()) return;
    const int gpu = argument.get_device_index();
    require(found.value_or(gpu) == gpu, "the tensors are on two GPUs, ", found.value_or(gpu), " and ", gpu);
    found = gpu;
  } else if constexpr (requires { argument.has_value(); }) {
    if (argument) find_gpu(*argument, found);
  } else if constexpr (requires { argument.capacity(); }) {
    for (const auto& item : argument) find_gpu(item, found);
  }
}

// Calls the function with its tensors' GPU as the current one, and raises if it failed to launch a kernel.
template <class Function, class... Arguments>
auto call(Function function, Arguments&... arguments) {
  std::optional<int> gpu;
  (find_gpu(arguments, gpu), ...);
  const torch::stable::accelerator::DeviceGuard guard(gpu.value());
  check(cudaSetDevice(*gpu));  // this library has a CUDA runtime of its own
  if constexpr (std::is_void_v<decltype(function(arguments...))>) {
    function(arguments...);
    check(cudaGetLastError());
  } else {
    auto result = function(arguments...);
    check(cudaGetLastError());
    return result;
  }
}
#else
inline constexpr const char* kBackEnd = "CPU";

template <class Function, class... Arguments>
auto call(Function function, Arguments&... arguments) {
  return function(arguments...);
}
#endif

// The kernel stays registered as long as the process lasts. Returns whether torch took it.
inline bool add_kernel(const char* space, const char* name,
                       void (*boxed)(StableIValue*, uint64_t, uint64_t)) {
  TorchLibraryHandle library;
  return aoti_torch_library_init_impl(space, kBackEnd, __FILE__, __LINE__, &library) == AOTI_TORCH_SUCCESS &&
         torch_library_impl(library, name, boxed, TORCH_ABI_VERSION) == AOTI_TORCH_SUCCESS;
}

}  // namespace alignd::binding
