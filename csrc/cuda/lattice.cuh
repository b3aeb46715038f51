// What the CTC kernels share: how a lattice is cut up, and a batch of lattices on its way to the device.
//
// Frames go in *chunks* of 16. For one chunk, a warp holds a strip of 64 positions in registers and needs
// nothing from other warps: a path moves up one position per frame at most, so the strip's top 48 positions
// depend only on the strip itself. Strips therefore overlap by 16, and meet once per chunk, in a *row*.
//
// Frames past the end allow only the blank, at no cost. There is at least one, so every path ends in
// blank[L].
#pragma once

#include "common/ctc.h"
#include "cuda/launch.cuh"

namespace alignd::cuda {

inline constexpr int kChunk = kRescaleFrames;
inline constexpr int kPerLane = 2;
inline constexpr int kStripStep = kLanes * kPerLane - kChunk;

// The largest blocks whose threads get enough registers.
template <class Real>
inline constexpr int kMostWarps = sizeof(Real) == 4 ? 12 : 8;

// One position's two states.
template <class S>
struct alignas(2 * sizeof(S) < 16 ? 2 * sizeof(S) : 16) Cell {
  S blank;
  S label;
};

// A half-open range of positions.
struct Band {
  int begin;
  int end;

  ALIGND_INLINE bool holds(int j) const { return j >= begin && j < end; }
};

// A place that the paths of interest must reach: a position, before a chunk.
struct Goal {
  int chunk;
  int position;

  static ALIGND_INLINE Goal end_of(const Sequence& s) {
    return {int(s.emissions.frames / kChunk + 1), int(s.length)};
  }

  // The positions that matter before chunk `at`. Lower ones cannot reach the goal, and higher ones cannot
  // have been reached.
  ALIGND_INLINE Band band(int at) const {
    return {larger(0, position - kChunk * (chunk - at)), smaller(position, kChunk * at) + 1};
  }
};

// The same frames, last to first.
inline Emissions reversed(Emissions e) {
  const int64_t element = e.dtype == DType::kFloat64 ? 8 : e.dtype == DType::kFloat32 ? 4 : 2;
  if (e.frames > 0) e.data = static_cast<const char*>(e.data) + (e.frames - 1) * e.frame_stride * element;
  e.frame_stride = -e.frame_stride;
  return e;
}

// A sequence as the device sees it.
struct Lattice {
  Sequence sequence;
  void* tops;  // [frames] the best score among the target's classes: 0 if there is none, +inf if one is NaN
  void* rows;  // the exchange: the rows before even and before odd chunks
};

class LatticeBatch {
 public:
  // A state takes `state_reals` numbers in a row. The sequences must outlive commit().
  LatticeBatch(Workspace& workspace, std::span<const Sequence> sequences, int state_reals);

  static int64_t real_bytes(const Sequence& s) { return s.emissions.dtype == DType::kFloat64 ? 8 : 4; }

  // Commits the workspace, and queues the pass that fills in `tops`.
  void commit(Workspace& workspace, Stream& stream);

  const Lattice* on_device() const { return on_device_; }

  // The kernels' parameters are the list of items, the lattices, and then `arguments`.
  template <class Kernel, class... Arguments>
  void launch_all(const Stream& stream, const std::string& name, Kernel for_float, Kernel for_double,
                  Arguments... arguments) const {
    floats_.launch_all(stream, name, for_float, on_device_, arguments...);
    doubles_.launch_all(stream, name + " in float64", for_double, on_device_, arguments...);
  }

  // For a kernel built on for_each_frame over the first `count` lattices. Its parameters are the lattices,
  // the offsets, `count`, and then `arguments`.
  template <class Kernel, class... Arguments>
  void launch_frames(const Stream& stream, const char* name, Kernel kernel, int64_t count,
                     Arguments... arguments) const {
    launch_on_frames(stream, name, kernel, offsets_[count], on_device_, offsets_on_device_, count,
                     arguments...);
  }

 private:
  std::vector<Lattice> lattices_;
  std::vector<int64_t> offsets_{0}, tile_offsets_{0};
  const Lattice* on_device_ = nullptr;
  const int64_t* offsets_on_device_ = nullptr;
  Plan floats_{kMostWarps<float>}, doubles_{kMostWarps<double>};
};

}  // namespace alignd::cuda
