// The choice of variant, grid and shared memory, and the one place where kernels are launched.
#pragma once

#include <algorithm>
#include <array>

#include "cuda/warp.cuh"
#include "cuda/workspace.h"

namespace alignd::cuda {

template <class... Parameters, class... Arguments>
void launch(const Stream& stream, const std::string& name, void (*kernel)(Parameters...), int64_t blocks,
            int warps, int64_t shared_bytes, Arguments... arguments) {
  if (blocks == 0) return;
  if (blocks > INT32_MAX) throw std::invalid_argument("a batch has more items than a grid has blocks");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(blocks));
  config.blockDim = dim3(warps * kLanes);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = stream.handle();
  check(cudaLaunchKernelEx(&config, kernel, arguments...), name.c_str());
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0, value = 0;
  check(cudaGetDevice(&device), "asking for the current device");
  check(cudaDeviceGetAttribute(&value, attribute, device), "asking for the device's size");
  return value;
}

inline constexpr int kFrameWarps = 8;

// For a kernel built on for_each_frame: a warp per frame, up to what the device runs at once.
template <class Kernel, class... Arguments>
void launch_on_frames(const Stream& stream, const char* name, Kernel kernel, int64_t frames,
                      Arguments... arguments) {
  const int64_t at_once = device_attribute(cudaDevAttrMultiProcessorCount) *
                          (device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / (kFrameWarps * kLanes));
  const int64_t blocks = std::min(divide_up(frames, kFrameWarps), at_once);
  launch(stream, name, kernel, blocks, kFrameWarps, 0, arguments...);
}

// An item gets one block. Its table is cut into *strips*, each of which fits one warp's registers, and what
// passes from strip to strip goes through its *exchange*.
enum class Variant {
  kWarp,   // one strip
  kBlock,  // a warp for each strip, with the exchange in shared memory
  kTiled,  // more strips than a block has warps, with the exchange in device memory
};

// Shared memory starts with this many bytes for the block's reductions; the exchange follows.
inline constexpr int kReductionBytes = 256;

// Sorts a batch's items by variant, and launches each variant once. A block finds its item in the list that
// is its kernel's first argument. Its exchange pointer is null unless it is tiled.
class Plan {
 public:
  explicit Plan(int most_warps) : most_warps_(most_warps) {}

  void add(Workspace& workspace, int64_t item, int64_t strips, void*& exchange, int64_t exchange_bytes) {
    const bool tiled = strips > most_warps_;
    Group& group = groups_[int(tiled ? Variant::kTiled : strips > 1 ? Variant::kBlock : Variant::kWarp)];
    group.items.push_back(item);
    group.warps = std::max<int64_t>(group.warps, std::min<int64_t>(strips, most_warps_));
    exchange = nullptr;
    if (tiled) {
      workspace.reserve(exchange, exchange_bytes);
    } else {
      group.exchange_bytes = std::max(group.exchange_bytes, exchange_bytes);
    }
  }

  // After the last add().
  void send(Workspace& workspace) {
    for (Group& group : groups_) workspace.send(group.on_device, group.items.data(), group.items.size());
  }

  template <class Kernel, class... Arguments>
  void launch_all(const Stream& stream, const std::string& name, Kernel kernel,
                  Arguments... arguments) const {
    constexpr const char* kNames[] = {", warp variant", ", block variant", ", tiled variant"};
    for (size_t v = 0; v < groups_.size(); ++v) {
      const Group& group = groups_[v];
      if (group.items.empty()) continue;
      launch(stream, name + kNames[v], kernel, group.items.size(), group.warps,
             kReductionBytes + group.exchange_bytes, group.on_device, arguments...);
    }
  }

 private:
  struct Group {
    std::vector<int64_t> items;
    const int64_t* on_device = nullptr;
    int warps = 1;
    int64_t exchange_bytes = 0;
  };

  int most_warps_;
  std::array<Group, 3> groups_;
};

template <class T>
ALIGND_DEVICE T* find_exchange(void* tiled) {
  return tiled ? static_cast<T*>(tiled) : shared_memory<T>(kReductionBytes);
}

}  // namespace alignd::cuda
