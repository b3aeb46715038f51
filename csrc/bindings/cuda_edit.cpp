// Edit distance on a CUDA device. Only the lengths visit the host.
#include "bindings/cuda_stream.h"
#include "bindings/token_pairs.h"
#include "cuda/kernels.h"

namespace alignd::bindings {
namespace {

// A padded batch of int32 or int64 on the device of `place`.
class DeviceTokens {
 public:
  DeviceTokens(const Tensor& given, const Tensor& place)
      : wide_(given.scalar_type() == ScalarType::Long),
        tensor_(allocate(place,
                         [&] {
                           return torch::stable::to(given, wide_ ? ScalarType::Long : ScalarType::Int,
                                                    std::nullopt, place.device());
                         })),
        data_(pointer<const char>(tensor_)),
        row_bytes_(data_ ? tensor_.stride(0) * tensor_.element_size() : 0),
        stride_(tensor_.stride(1)) {}

  cuda::Tokens row(int64_t i, int64_t length) const {
    return {data_ + i * row_bytes_, length, stride_, wide_};
  }

 private:
  bool wide_;
  Tensor tensor_;
  const char* data_;
  int64_t row_bytes_, stride_;
};

Tensor edit_distance(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  const PairLengths lengths(a, a_len, b, b_len);
  TorchStream stream(a);
  const DeviceTokens left(a, a), right(b, a);
  std::vector<cuda::TokenPair> pairs;
  for (size_t i = 0; i < lengths.of_a.size(); ++i)
    pairs.push_back({left.row(i, lengths.of_a[i]), right.row(i, lengths.of_b[i])});
  const Tensor distances = empty_like(a, {std::ssize(pairs)}, ScalarType::Int);
  cuda::edit_distances(stream, pairs, pointer<int32_t>(distances));
  return distances;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CUDA, library) { library.impl("edit_distance", TORCH_BOX(&edit_distance)); }

}  // namespace alignd::bindings
