// What the source of a user's op can use without including anything, besides torch's stable ABI.
#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

namespace alignd {

// Raises ValueError with the parts as its message, unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::ostringstream message;
  ((message << parts), ...);
  throw std::invalid_argument(message.str());
}

// The elements of a contiguous tensor of T. Any other tensor raises ValueError. T may be const.
template <class T>
T* data(const Tensor& tensor) {
  constexpr ScalarType kType = torch::headeronly::CppTypeToScalarType<std::remove_const_t<T>>::value;
  require(tensor.scalar_type() == kType, "the kernel takes a tensor of ", torch::headeronly::toString(kType),
          ", but got one of ", torch::headeronly::toString(tensor.scalar_type()));
  require(tensor.is_contiguous(), "the kernel takes a contiguous tensor, but got a strided one");
#ifdef __CUDACC__
  require(tensor.is_cuda(), "the CUDA kernel got a tensor that is not on a GPU");
#else
  require(tensor.is_cpu(), "the CPU kernel got a tensor that is not on the CPU");
#endif
  return static_cast<T*>(tensor.data_ptr());
}

// The temporary would be freed before its elements are used.
template <class T>
T* data(Tensor&& keep_this_tensor_in_a_variable) = delete;

#ifdef __CUDACC__
// Where kernels that work on this tensor must be launched.
inline cudaStream_t current_stream(const Tensor& tensor) {
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(tensor.get_device_index(), &stream));
  return static_cast<cudaStream_t>(stream);
}
#endif

}  // namespace alignd
