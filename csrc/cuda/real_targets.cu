// The passes around CTC with real-valued targets, a warp per frame.
#include "cuda/kernels.h"
#include "cuda/launch.cuh"

namespace alignd::cuda {
namespace {

__global__ void __launch_bounds__(kFrameWarps* kLanes)
    real_targets_kernel(const RealTargets* items, const int64_t* offsets, int64_t count, RealPass pass) {
  for_each_frame(offsets, count, [&](int64_t b, int64_t t) { items[b].run(pass, t, lane_index(), kLanes); });
}

}  // namespace

void real_targets(Stream& stream, std::span<const RealTargets> batch, RealPass pass) {
  Workspace workspace;
  std::vector<RealTargets> items(batch.begin(), batch.end());
  std::vector<int64_t> offsets{0};
  for (RealTargets& item : items) {
    workspace.send(item.sequence.labels, item.sequence.labels, item.sequence.length);
    offsets.push_back(offsets.back() + item.sequence.emissions.frames);
  }
  const RealTargets* items_on_device = nullptr;
  const int64_t* offsets_on_device = nullptr;
  workspace.send(items_on_device, items.data(), items.size());
  workspace.send(offsets_on_device, offsets.data(), offsets.size());
  workspace.commit(stream);
  launch_on_frames(stream, "real-valued targets", real_targets_kernel, offsets.back(), items_on_device,
                   offsets_on_device, std::ssize(items), pass);
}

}  // namespace alignd::cuda
