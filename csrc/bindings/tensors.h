// Checks on tensors, and their conversion to what the kernels take. A failed check reaches Python as
// ValueError.
#pragma once

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/emissions.h"

namespace alignd::bindings {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

inline void append(std::string& message, const char* part) { message += part; }
inline void append(std::string& message, int64_t part) { message += std::to_string(part); }

template <class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void refuse(Parts... parts) {
  std::string message;
  (append(message, parts), ...);
  throw std::invalid_argument(message);
}

template <class... Parts>
ALIGND_INLINE void require(bool condition, Parts... parts) {
  if (!condition) refuse(parts...);
}

inline void require_axes(const Tensor& tensor, const char* name, int64_t axes, const char* shape) {
  require(tensor.dim() == axes, name, " must have the shape ", shape, ", but has ", tensor.dim(), " axes");
}

inline void require_on_cpu(const Tensor& scores) {
  require(scores.is_cpu(), "the scores must be on the CPU or a CUDA device");
}

// The stable ABI drops torch's reason for a failure, so each back end works it out and throws.
[[noreturn]] void explain_failed_allocation(const Tensor& place);

template <class Make>
Tensor allocate(const Tensor& place, Make make) {
  try {
    return make();
  } catch (const std::runtime_error&) {
    explain_failed_allocation(place);
  }
}

inline Tensor empty_like(const Tensor& place, std::initializer_list<int64_t> shape, ScalarType type) {
  return allocate(place,
                  [&] { return torch::stable::new_empty(place, {shape.begin(), shape.size()}, type); });
}

inline Tensor filled_like(const Tensor& place, std::initializer_list<int64_t> shape, ScalarType type,
                          double value) {
  Tensor tensor = empty_like(place, shape, type);
  return value == 0 ? torch::stable::zero_(tensor) : torch::stable::fill_(tensor, value);
}

inline Tensor converted(const Tensor& tensor, ScalarType type) {
  if (tensor.scalar_type() == type) return tensor;
  return allocate(tensor, [&] { return torch::stable::to(tensor, type); });
}

template <class T>
T* pointer(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

// A contiguous tensor in host memory; the same one if it already is.
inline Tensor on_host(const Tensor& tensor, ScalarType type) {
  if (tensor.is_cpu() && tensor.scalar_type() == type && tensor.is_contiguous()) return tensor;
  const torch::stable::Device host(torch::headeronly::DeviceType::CPU);
  return allocate(
      tensor, [&] { return torch::stable::contiguous(torch::stable::to(tensor, type, std::nullopt, host)); });
}

inline const Tensor& require_integers(const Tensor& tensor, const char* name) {
  const ScalarType type = tensor.scalar_type();
  require(type == ScalarType::Long || type == ScalarType::Int || type == ScalarType::Short ||
              type == ScalarType::Char || type == ScalarType::Byte || tensor.numel() == 0,
          name, " must hold integers");
  return tensor;
}

// An integer tensor's values, readable on the host.
class Integers {
 public:
  Integers(const Tensor& tensor, const char* name)
      : host_(on_host(require_integers(tensor, name), ScalarType::Long)) {}

  std::span<const int64_t> values() const { return {pointer<const int64_t>(host_), size_t(host_.numel())}; }

 private:
  Tensor host_;
};

// One length per sequence, none above `most`, which is also the default.
inline std::vector<int64_t> read_lengths(const std::optional<Tensor>& tensor, const char* name, int64_t batch,
                                         int64_t most) {
  if (!tensor) return std::vector<int64_t>(batch, most);
  const Integers integers(*tensor, name);
  const auto values = integers.values();
  require(tensor->dim() <= 1 && std::ssize(values) == batch, name, " must hold one length for each of the ",
          batch, " sequences, but has ", std::ssize(values), " values on ", tensor->dim(), " axes");
  for (int64_t b = 0; b < batch; ++b) {
    require(values[b] >= 0 && values[b] <= most, name, "[", b, "] is ", values[b], ", outside 0 to ", most);
  }
  return {values.begin(), values.end()};
}

inline DType float_type(const Tensor& tensor, const char* name) {
  switch (tensor.scalar_type()) {
    case ScalarType::Float:
      return DType::kFloat32;
    case ScalarType::Double:
      return DType::kFloat64;
    case ScalarType::Half:
      return DType::kFloat16;
    case ScalarType::BFloat16:
      return DType::kBFloat16;
    default:
      refuse(name, " must be float32, float64, float16 or bfloat16");
  }
}

// The kernels number states and table entries in 32 bits.
inline constexpr int64_t kLargestAxis = int64_t{1} << 28;

// The matrix that `frame_axis` and the last axis span, at the start of the tensor.
inline Emissions read_emissions(const Tensor& tensor, const char* name, int64_t frame_axis) {
  const int64_t last = tensor.dim() - 1, frames = tensor.size(frame_axis), classes = tensor.size(last);
  require(classes > 0, name, " has no classes");
  require(frames <= kLargestAxis && classes <= kLargestAxis, name, " has ", frames, " frames and ", classes,
          " classes; the most of either is ", kLargestAxis);
  return {tensor.data_ptr(), float_type(tensor, name),  frames,
          classes,           tensor.stride(frame_axis), tensor.stride(last)};
}

// The matrices of a padded batch, each cut to its length.
class Padded {
 public:
  Padded(const Tensor& scores, const char* name, bool time_major, const std::optional<Tensor>& lengths,
         const char* lengths_name) {
    require_axes(scores, name, 3, time_major ? "(frames, batch, classes)" : "(batch, frames, classes)");
    first_ = read_emissions(scores, name, time_major ? 0 : 1);
    step_ = first_.data ? scores.stride(time_major) * int64_t(scores.element_size()) : 0;
    frames_ = read_lengths(lengths, lengths_name, scores.size(time_major), first_.frames);
  }

  int64_t size() const { return frames_.size(); }
  Emissions operator[](int64_t b) const {
    Emissions emissions = first_;
    emissions.data = static_cast<const char*>(first_.data) + b * step_;
    emissions.frames = frames_[b];
    return emissions;
  }

 private:
  Emissions first_;
  int64_t step_;  // in bytes
  std::vector<int64_t> frames_;
};

// The occupancies of (frames, batch, classes) scores, all set to `none`, and each sequence's part of them.
struct Shares {
  Shares(const Tensor& scores, double none)
      : tensor(filled_like(
            scores, {scores.size(0), scores.size(1), scores.size(2)},
            scores.scalar_type() == ScalarType::Double ? ScalarType::Double : ScalarType::Float, none)) {
    const int64_t batch = scores.size(1), classes = scores.size(2);
    const int64_t step = tensor.numel() > 0 ? classes * tensor.element_size() : 0;
    for (int64_t b = 0; b < batch; ++b)
      outputs.push_back({pointer<char>(tensor) + b * step, batch * classes});
  }

  Tensor tensor;
  std::vector<OccupancyOutput> outputs;
};

}  // namespace alignd::bindings
