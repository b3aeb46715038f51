// Sends a batch of lattices, and finds each frame's best score with the whole device.
#include "cuda/lattice.cuh"

namespace alignd::cuda {
namespace {

// A warp takes a tile of frames, which share the loads of the labels and wait for memory together.
constexpr int kTileFrames = 8;

template <class T>
ALIGND_DEVICE void find_tile_tops(const Sequence s, int64_t first, Widened<T>* found) {
  using Real = Widened<T>;
  const int frames = int(smaller<int64_t>(kTileFrames, s.emissions.frames - first));
  Real tops[kTileFrames];
#pragma unroll
  for (Real& top : tops) top = -kInfinity<Real>;
  for (int j = lane_index(); j <= s.length; j += kLanes) {
    const T* column =
        s.emissions.frame<T>(first) + (j < s.length ? s.labels[j] : s.blank) * s.emissions.class_stride;
#pragma unroll
    for (int f = 0; f < kTileFrames; ++f) {
      const Real score = widen(column[smaller(f, frames - 1) * s.emissions.frame_stride]);
      tops[f] = larger(smaller(score, kInfinity<Real>), tops[f]);  // smaller() turns NaN into +inf
    }
  }
#pragma unroll
  for (int f = 0; f < kTileFrames; ++f) {
    const Real top = max_lanes(tops[f]);
    if (lane_index() == 0 && f < frames) found[first + f] = top > -kInfinity<Real> ? top : 0;
  }
}

__global__ void __launch_bounds__(kFrameWarps* kLanes, 2)
    find_tops(const Lattice* lattices, const int64_t* tile_offsets, int64_t count) {
  for_each_frame(tile_offsets, count, [&](int64_t b, int64_t tile) {
    with_element_type(lattices[b].sequence.emissions.dtype, [&](auto element) {
      using T = decltype(element);
      find_tile_tops<T>(lattices[b].sequence, tile * kTileFrames, static_cast<Widened<T>*>(lattices[b].tops));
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
    tile_offsets_.push_back(tile_offsets_.back() + divide_up(s.emissions.frames, kTileFrames));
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
  const int64_t* tiles = nullptr;
  workspace.send(tiles, tile_offsets_.data(), tile_offsets_.size());
  for (Lattice& lattice : lattices_) {
    Sequence& s = lattice.sequence;
    workspace.send(s.labels, s.labels, s.length);
    if (s.kinds) workspace.send(s.kinds, s.kinds, s.length);
  }
  workspace.commit(stream);
  launch_on_frames(stream, "finding the frames' best scores", find_tops, tile_offsets_.back(), on_device_,
                   tiles, std::ssize(lattices_));
}

}  // namespace alignd::cuda
