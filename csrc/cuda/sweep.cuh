// One block's pass over a CTC lattice, in either semiring.
//
// Each frame has its best score taken off, and each row its highest level. Both are the same for every strip,
// so equal paths stay equal, and the result does not depend on the variant or on the number of warps.
#pragma once

#include "cuda/lattice.cuh"

namespace alignd::cuda {

// One frame at one position, as an observer sees it.
template <class S>
struct Step {
  int frame;  // within the chunk
  int position;
  bool owned;  // no other strip has this position's true values, and this one does
  bool repeats;
  S before;
  Cell<S> from;
  Cell<S> to;
};

// An observer is copied for each position of a strip, and then sees that position's frames in order.
struct NoObserver {
  template <bool Loop, class S>
  ALIGND_DEVICE void see(const Step<S>&) {}
};

// All of a block's threads make one, and call its methods together.
template <class S, bool Loop>
class Sweep {
  using Level = Levels<S>;
  using Real = typename Level::Real;
  static_assert(2 * kMostWarps<Real> * sizeof(Real) <= kReductionBytes);

 public:
  ALIGND_DEVICE explicit Sweep(const Lattice& lattice)
      : s_(lattice.sequence),
        tops_(static_cast<const Real*>(lattice.tops)),
        rows_(find_exchange<Cell<S>>(lattice.rows)) {}

  // Sets up the row before the first chunk. Returns false, with the score in `total`, if there is nothing to
  // sweep; otherwise `total` is what the sweep takes off the frames.
  ALIGND_DEVICE bool start(double& total) {
    if (s_.length > s_.emissions.frames) return total = -kInfinity<double>, false;
    total = sum_array(tops_, s_.emissions.frames);
    if (!(total < kInfinity<double>)) return total = kNaN, false;
    if (s_.emissions.frames == 0) return false;
    if (threadIdx.x == 0) row(0)[0] = {S::one(), S::zero()};  // no other thread reads the first row
    return true;
  }

  // From the row before `chunk` to the row after it.
  template <class Observer>
  ALIGND_DEVICE void advance(int chunk, Goal goal, const Observer& observer) {
    const Band from = goal.band(chunk), to = goal.band(chunk + 1);
    Real highest = -kInfinity<Real>;
    for (int strip = warp_index();; strip += warp_count()) {
      const int first = from.begin + strip * kStripStep;
      const Band owned{strip == 0 ? first : first + kChunk, to.end};
      if (owned.begin >= owned.end) break;
      highest = larger(highest, sweep_strip(chunk, first, from, owned, to, observer));
    }
    // Two sets, since a fast warp may write the next chunk's while a slow one still reads these.
    Real* peaks = shared_memory<Real>() + (chunk & 1) * kMostWarps<Real>;
    highest = max_lanes(highest);
    if (lane_index() == 0) peaks[warp_index()] = highest;
    __syncthreads();
    for (int warp = 0; warp < warp_count(); ++warp) highest = larger(peaks[warp], highest);
    peak_ = highest > -kInfinity<Real> ? highest : 0;
    shift_ += peak_;
  }

  // A position of the latest row, which is the one before `chunk`, less shift().
  ALIGND_DEVICE Cell<S> read(int chunk, int j) const {
    const Cell<S> cell = row(chunk)[j];
    return {Level::lower(cell.blank, peak_), Level::lower(cell.label, peak_)};
  }

  // The levels taken off the rows so far.
  ALIGND_DEVICE double shift() const { return shift_; }

  ALIGND_DEVICE void save(int chunk, Band band, Cell<S>* copy) const {
    for (int j = band.begin + threadIdx.x; j < band.end; j += blockDim.x) copy[j] = read(chunk, j);
  }

  // No thread may still be using the rows.
  ALIGND_DEVICE void restore(int chunk, Band band, const Cell<S>* copy) {
    for (int j = band.begin + threadIdx.x; j < band.end; j += blockDim.x) row(chunk)[j] = copy[j];
    peak_ = 0;
    __syncthreads();
  }

 private:
  // A lane's part of a strip, for one chunk.
  struct Lane {
    int first;
    Cell<S> cells[kPerLane];
    bool repeats[kPerLane];
    Real scores[kChunk][kPerLane];
    // Lane f holds these for frame f.
    Real top;
    S blank;
  };

  ALIGND_DEVICE Cell<S>* row(int chunk) const { return rows_ + (chunk & 1) * (s_.length + 1); }

  // Returns the highest level that it wrote to the row.
  template <class Observer>
  ALIGND_DEVICE Real sweep_strip(int chunk, int first, Band from, Band owned, Band to,
                                 const Observer& observer) const {
    Lane lane;
    lane.first = first + kPerLane * lane_index();
#pragma unroll
    for (int k = 0; k < kPerLane; ++k) {
      const int j = lane.first + k;
      lane.repeats[k] = s_.repeats(j);
      lane.cells[k] = from.holds(j) ? read(chunk, j) : Cell<S>{S::zero(), S::zero()};
    }
    with_element_type(s_.emissions.dtype, [&](auto element) {
      using T = decltype(element);
      if constexpr (std::is_same_v<Widened<T>, Real>) load_scores<T>(chunk, lane);
    });
    run_frames(lane, owned, observer);
    Real highest = -kInfinity<Real>;
#pragma unroll
    for (int k = 0; k < kPerLane; ++k) {
      const int j = lane.first + k;
      if (!owned.holds(j) || !to.holds(j)) continue;
      const Cell<S> cell{Level::tidy(lane.cells[k].blank), Level::tidy(lane.cells[k].label)};
      row(chunk + 1)[j] = cell;
      highest = larger(highest, larger(Level::of(cell.blank), Level::of(cell.label)));
    }
    return highest;
  }

  // All of a chunk's loads are issued before any is used, so it waits for memory only once. Frames past the
  // end have a top of +inf, which forbids every label.
  template <class T>
  ALIGND_DEVICE void load_scores(int chunk, Lane& lane) const {
    const Emissions& e = s_.emissions;
    const int first = chunk * kChunk, last = int(e.frames) - 1;
    const char* next[kPerLane];  // in bytes, or the compiler scales every address afresh
#pragma unroll
    for (int k = 0; k < kPerLane; ++k) {
      const int32_t label = lane.first + k < s_.length ? s_.labels[lane.first + k] : s_.blank;
      next[k] = reinterpret_cast<const char*>(e.frame<T>(smaller(first, last)) + label * e.class_stride);
    }
    const int own = first + lane_index() % kChunk;
    const Real top = tops_[smaller(own, last)];
    const T blank = e.frame<T>(smaller(own, last))[s_.blank * e.class_stride];
#pragma unroll
    for (int f = 0; f < kChunk; ++f) {
#pragma unroll
      for (int k = 0; k < kPerLane; ++k) {
        lane.scores[f][k] = widen(f <= last - first ? *reinterpret_cast<const T*>(next[k]) : T{});
        next[k] += e.frame_stride * int64_t{sizeof(T)};
      }
    }
    lane.top = own <= last ? top : kInfinity<Real>;
    lane.blank = Level::from_score(own <= last ? widen(blank) - top : 0);
  }

  // Unrolling the whole chunk would spill registers. Registers cannot be indexed, so the scores move down
  // after each group of frames.
  template <class Observer>
  ALIGND_DEVICE void run_frames(Lane& lane, Band owned, const Observer& observer) const {
    constexpr int kGroup = 4;
    static_assert(kPerLane == 2);
    Observer observers[kPerLane] = {observer, observer};
#pragma unroll 1
    for (int first = 0; first < kChunk; first += kGroup) {
#pragma unroll
      for (int f = 0; f < kGroup; ++f) run_frame(lane, first + f, lane.scores[f], owned, observers);
#pragma unroll
      for (int f = kGroup; f < kChunk; ++f) {
#pragma unroll
        for (int k = 0; k < kPerLane; ++k) lane.scores[f - kGroup][k] = lane.scores[f][k];
      }
    }
  }

  template <class Observer>
  ALIGND_DEVICE void run_frame(Lane& lane, int frame, const Real* scores, Band owned,
                               Observer* observers) const {
    const Real top = from_lane(lane.top, frame);
    const S blank = from_lane(lane.blank, frame);
    S before = choose(lane_index() > 0, from_lane_below(lane.cells[kPerLane - 1].label), S::zero());
#pragma unroll
    for (int k = 0; k < kPerLane; ++k) {
      Cell<S>& cell = lane.cells[k];
      const Cell<S> old = cell;
      const int j = lane.first + k;
      ctc_step<Loop>(cell.blank, cell.label, before, lane.repeats[k], blank,
                     Level::from_score(scores[k] - top));
      observers[k].template see<Loop>(Step<S>{frame, j, owned.holds(j), lane.repeats[k], before, old, cell});
      before = old.label;
    }
  }

  const Sequence s_;
  const Real* const tops_;
  Cell<S>* const rows_;
  Real peak_ = 0;  // the latest row's highest level, which comes off as the row is read
  double shift_ = 0;
};

template <class Real, bool Loop, class Observe>
ALIGND_DEVICE double sum_paths_with(const Lattice& lattice, Observe observe) {
  Sweep<Scaled<Real>, Loop> sweep(lattice);
  double offset;
  if (!sweep.start(offset)) return offset;
  const Goal goal = Goal::end_of(lattice.sequence);
  for (int chunk = 0; chunk < goal.chunk; ++chunk) sweep.advance(chunk, goal, observe(chunk));
  return log_total(sweep.read(goal.chunk, goal.position).blank, sweep.shift(), offset);
}

// The log of the sum over all paths. observe(chunk) gives that chunk's observer.
template <class Real, class Observe>
ALIGND_DEVICE double sum_paths(const Lattice& lattice, Observe observe) {
  return lattice.sequence.label_loop ? sum_paths_with<Real, true>(lattice, observe)
                                     : sum_paths_with<Real, false>(lattice, observe);
}

}  // namespace alignd::cuda
