// Sends a batch of lattices, and finds each frame's best score with the whole device.
#include "cuda/lattice.cuh"

namespace alignd::cuda {
namespace {

__global__ void __launch_bounds__(kFrameWarps* kLanes)
    find_tops(const Lattice* lattices, const int64_t* offsets, int64_t count) {
  for_each_frame(offsets, count, [&](int64_t b, int64_t t) {
    const Sequence s = lattices[b].sequence;
    with_element_type(s.emissions.dtype, [&](auto element) {
      using T = decltype(element);
      using Real = Widened<T>;
      const T* frame = s.emissions.frame<T>(t);
      Real top = -kInfinity<Real>;
      for (int j = lane_index(); j <= s.length; j += kLanes) {
        const Real score = widen(frame[(j < s.length ? s.labels[j] : s.blank) * s.emissions.class_stride]);
        top = larger(smaller(score, kInfinity<Real>), top);  // smaller() turns NaN into +inf
      }
      top = max_lanes(top);
      if (lane_index() == 0) static_cast<Real*>(lattices[b].tops)[t] = top > -kInfinity<Real> ? top : 0;
    });
  });
}

}  // namespace

LatticeBatch::LatticeBatch(Workspace& workspace, std::span<const Sequence> sequences, int state_reals)
    : lattices_(sequences.size()) {
  for (size_t b = 0; b < sequences.size(); ++b) {
    const Sequence& s = sequences[b];
    Lattice& lattice = lattices_[b];
    const int64_t real = real_bytes(s), positions = s.length + 1;
    lattice.sequence = s;
    offsets_.push_back(offsets_.back() + s.emissions.frames);
    workspace.reserve(lattice.tops, s.emissions.frames * real);
    const int64_t strips = std::max<int64_t>(1, divide_up(positions - kChunk, kStripStep));
    const int64_t row_bytes = positions * 2 * state_reals * real;
    (real == 4 ? floats_ : doubles_).add(workspace, b, strips, lattice.rows, 2 * row_bytes);
  }
}

void LatticeBatch::commit(Workspace& workspace, Stream& stream) {
  floats_.send(workspace);
  doubles_.send(workspace);
  workspace.send(on_device_, lattices_.data(), lattices_.size());
  workspace.send(offsets_on_device_, offsets_.data(), offsets_.size());
  for (Lattice& lattice : lattices_) {
    Sequence& s = lattice.sequence;
    workspace.send(s.labels, s.labels, s.length);
    if (s.kinds) workspace.send(s.kinds, s.kinds, s.length);
  }
  workspace.commit(stream);
  launch_frames(stream, "finding the frames' best scores", find_tops, lattices_.size());
}

}  // namespace alignd::cuda
