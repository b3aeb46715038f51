// One look at every value of the emissions: a warp per frame, and then a warp per matrix to sum up.
#include "cuda/kernels.h"
#include "cuda/launch.cuh"

namespace alignd::cuda {
namespace {

// Writes the frame's log-sum-exp, or NaN if it holds NaN or +inf, and whether it is a distribution.
template <class T>
ALIGND_DEVICE void inspect_frame(const Emissions e, int64_t t, double* norm, bool* distribution) {
  using Real = Widened<T>;
  const T* frame = e.frame<T>(t);
  Real top = -kInfinity<Real>, mass = 0;
  for (int64_t c = lane_index(); c < e.classes; c += kLanes) {
    const Real value = widen(frame[c * e.class_stride]);
    top = larger(smaller(value, kInfinity<Real>), top);  // smaller() turns NaN into +inf
    mass += value >= 0 && value <= 1 ? value : kInfinity<Real>;
  }
  top = max_lanes(top);
  Real sum = 0;
  for (int64_t c = lane_index(); c < e.classes; c += kLanes) {
    sum += to_real(scaled_exp(widen(frame[c * e.class_stride]) - top));
  }
  sum = sum_lanes(sum);
  mass = sum_lanes(mass);
  if (lane_index() > 0) return;
  *norm = top < kInfinity<Real> ? double(top) + std::log(sum) : kNaN;
  *distribution = std::abs(mass - 1) <= Real(kProbabilityTolerance);
}

__global__ void __launch_bounds__(kFrameWarps* kLanes)
    frames_kernel(const Emissions* list, const int64_t* offsets, int64_t count, double* norms,
                  bool* distributions) {
  for_each_frame(offsets, count, [&](int64_t i, int64_t t) {
    with_element_type(list[i].dtype, [&](auto element) {
      inspect_frame<decltype(element)>(list[i], t, norms + offsets[i] + t, distributions + offsets[i] + t);
    });
  });
}

__global__ void __launch_bounds__(kLanes) matrices_kernel(const int64_t* offsets, const double* norms,
                                                          const bool* distributions, Inspection* found) {
  const int64_t first = offsets[blockIdx.x];
  const int frames = int(offsets[blockIdx.x + 1] - first);
  int invalid = frames, others = 0;
  double total = 0;
  for (int t = lane_index(); t < frames; t += kLanes) {
    const double norm = norms[first + t];
    total += norm;
    if (norm != norm) invalid = smaller(invalid, t);
    others += !distributions[first + t];
  }
  total = sum_lanes(total);
  invalid = -max_lanes(-invalid);
  others = sum_lanes(others);
  if (lane_index() == 0)
    found[blockIdx.x] = {total, double(invalid < frames ? invalid : -1), double(frames > 0 && others == 0)};
}

}  // namespace

void inspect(Stream& stream, std::span<const Emissions> list, std::span<const int64_t> offsets, double* norms,
             Inspection* found) {
  const Emissions* list_on_device = nullptr;
  const int64_t* offsets_on_device = nullptr;
  bool* distributions = nullptr;
  const int64_t count = list.size(), frames = offsets.back();
  Workspace workspace;
  workspace.send(list_on_device, list.data(), count);
  workspace.send(offsets_on_device, offsets.data(), count + 1);
  workspace.reserve(distributions, frames);
  workspace.commit(stream);
  launch_on_frames(stream, "inspecting frames", frames_kernel, frames, list_on_device, offsets_on_device,
                   count, norms, distributions);
  launch(stream, "inspecting matrices", matrices_kernel, count, 1, 0, offsets_on_device, norms, distributions,
         found);
}

}  // namespace alignd::cuda
