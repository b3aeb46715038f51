// The best path through the CTC lattice: the sweep, the trace back and the path's description, in one block.
//
// A sequence of more than one *segment* is first swept keeping only the row that each segment starts from.
// Each segment is then swept, last to first, over the triangle that can reach the place where the path leaves
// it, and only that triangle's moves are kept.
#include "cuda/kernels.h"
#include "cuda/sweep.cuh"

namespace alignd::cuda {
namespace {

constexpr int kSegmentChunks = 512;

struct Search {
  AlignmentOutput out;
  void* checkpoints;      // the row before each segment
  Cell<uint32_t>* moves;  // for each chunk of a segment, from its band's begin: two bits per state and frame
};

ALIGND_INLINE int64_t moves_width(const Sequence& s) {
  return smaller<int64_t>(s.length, kSegmentChunks * kChunk) + 1;
}

struct MoveRecorder {
  Cell<uint32_t>* moves;
  int first;
  Cell<uint32_t> bits{};

  template <bool Loop, class Real>
  ALIGND_DEVICE void see(const Step<Best<Real>>& step) {
    const Moves<Real> moved =
        best_moves<Loop>(step.from.blank.score, step.from.label.score, step.before.score, step.repeats);
    bits.blank |= uint32_t(moved.blank) << 2 * step.frame;
    bits.label |= uint32_t(moved.label) << 2 * step.frame;
    if (step.frame == kChunk - 1 && step.owned) moves[step.position - first] = bits;
  }
};

// One warp follows the path back through a segment, and returns the state that it had before it. A path
// climbs fewer than 32 states within a chunk, so one load per lane fetches all the moves that it can need.
ALIGND_DEVICE int trace(const Sequence& s, const Search& search, int start, Goal goal, int state) {
  static_assert(2 * kChunk <= kLanes);
  for (int chunk = goal.chunk - 1; chunk >= start; --chunk) {
    const int own = larger(0, state - lane_index() - 2 * goal.band(chunk).begin);
    const Cell<uint32_t> cell = search.moves[(chunk - start) * moves_width(s) + own / 2];
    const uint32_t bits = own & 1 ? cell.label : cell.blank;
    int below = 0, passed = 0;
#pragma unroll
    for (int f = kChunk - 1; f >= 0; --f) {
      if (lane_index() == f) passed = state - below;
      below += from_lane(bits, below) >> 2 * f & 3;
    }
    const int t = chunk * kChunk + lane_index();
    if (lane_index() < kChunk && t < s.emissions.frames) search.out.path[t] = passed;
    state -= below;
  }
  return state;
}

// Writes each frame's state to the path. Returns false, with the score in `total`, if there is none to write.
template <class Real, bool Loop>
ALIGND_DEVICE bool find_path(const Lattice& lattice, const Search& search, double& total) {
  const Sequence& s = lattice.sequence;
  Sweep<Best<Real>, Loop> sweep(lattice);
  if (!sweep.start(total)) return false;
  Goal goal = Goal::end_of(s);
  const auto checkpoint = [&](int chunk) {
    return static_cast<Cell<Best<Real>>*>(search.checkpoints) + chunk / kSegmentChunks * (s.length + 1);
  };
  int start = (goal.chunk - 1) / kSegmentChunks * kSegmentChunks;
  for (int chunk = 0; chunk < start; ++chunk) {
    if (chunk % kSegmentChunks == 0) sweep.save(chunk, goal.band(chunk), checkpoint(chunk));
    sweep.advance(chunk, goal, NoObserver{});
  }

  int* handed_on = shared_memory<int>();
  for (int state = 2 * goal.position;;) {
    for (int chunk = start; chunk < goal.chunk; ++chunk) {
      sweep.advance(chunk, goal,
                    MoveRecorder{search.moves + (chunk - start) * moves_width(s), goal.band(chunk).begin});
    }
    const Cell<Best<Real>> end = sweep.read(goal.chunk, goal.position);
    if (!((state & 1 ? end.label : end.blank).score > -kInfinity<Real>))
      return total = -kInfinity<double>, false;
    __syncthreads();  // the sweep's shared memory is free
    if (warp_index() == 0) {
      state = trace(s, search, start, goal, state);
      if (lane_index() == 0) *handed_on = state;
    }
    __syncthreads();  // the path is written
    if (start == 0) return true;
    state = *handed_on;
    goal = {start, state / 2};
    start -= kSegmentChunks;
    sweep.restore(start, goal.band(start), checkpoint(start));
  }
}

// Turns the states in out.path into classes, fills in the rest of `out`, and writes each frame's score.
template <class T>
ALIGND_DEVICE void describe_path(const Sequence s, const AlignmentOutput out, Widened<T>* scores) {
  const Emissions& e = s.emissions;
  const auto emission = [&](int64_t t, int64_t c) { return e.frame<T>(t)[c * e.class_stride]; };
  if (out.spans) {
    for (int64_t t = threadIdx.x; t < e.frames; t += blockDim.x) {
      const int state = out.path[t];
      if (!(state & 1)) continue;
      if (t == 0 || out.path[t - 1] != state) out.spans[state - 1] = t;
      if (t + 1 == e.frames || out.path[t + 1] != state) out.spans[state] = t + 1;
    }
    __syncthreads();  // the spans are written, and the states are free
  }
  for (int64_t j = threadIdx.x; out.confidences && j < s.length; j += blockDim.x) {
    const int64_t begin = out.spans[2 * j], end = out.spans[2 * j + 1];
    double sum = 0;
    for (int64_t t = begin; t < end; ++t) sum += exp(widen(emission(t, s.labels[j])) - out.norms[t]);
    out.confidences[j] = sum / double(end - begin);
  }
  for (int64_t t = threadIdx.x; t < e.frames; t += blockDim.x) {
    const T value = emission(t, out.path[t] = s.class_of(out.path[t]));
    if (out.frame_scores) static_cast<T*>(out.frame_scores)[t] = value;
    scores[t] = widen(value);
  }
}

template <class Real>
__global__ void __launch_bounds__(kMostWarps<Real>* kLanes, 1)
    viterbi_kernel(const int64_t* items, const Lattice* lattices, const Search* searches, double* totals) {
  const int64_t b = items[blockIdx.x];
  const Lattice& lattice = lattices[b];
  double total;
  if (lattice.sequence.label_loop ? find_path<Real, true>(lattice, searches[b], total)
                                  : find_path<Real, false>(lattice, searches[b], total)) {
    // The score is added up afresh, from the path's own emissions. They take the place of the tops.
    Real* scores = static_cast<Real*>(lattice.tops);
    with_element_type(lattice.sequence.emissions.dtype, [&](auto element) {
      using T = decltype(element);
      if constexpr (std::is_same_v<Widened<T>, Real>)
        describe_path<T>(lattice.sequence, searches[b].out, scores);
    });
    __syncthreads();  // the scores are written
    if (warp_index() == 0) total = sum_array(scores, lattice.sequence.emissions.frames);
  }
  if (threadIdx.x == 0) totals[b] = total;
}

}  // namespace

void viterbi(Stream& stream, std::span<const Sequence> batch, std::span<const AlignmentOutput> outputs,
             double* totals) {
  Workspace workspace;
  LatticeBatch lattices(workspace, batch, 1);
  std::vector<Search> searches(batch.size());
  for (size_t b = 0; b < batch.size(); ++b) {
    const Sequence& s = batch[b];
    const int64_t chunks = Goal::end_of(s).chunk,
                  row_bytes = (s.length + 1) * 2 * LatticeBatch::real_bytes(s);
    searches[b].out = outputs[b];
    workspace.reserve(searches[b].checkpoints, (chunks - 1) / kSegmentChunks * row_bytes);
    workspace.reserve(searches[b].moves,
                      std::min<int64_t>(chunks, kSegmentChunks) * moves_width(s) * sizeof(Cell<uint32_t>));
  }
  const Search* on_device = nullptr;
  workspace.send(on_device, searches.data(), searches.size());
  lattices.commit(workspace, stream);
  lattices.launch_all(stream, "CTC Viterbi", viterbi_kernel<float>, viterbi_kernel<double>, on_device,
                      totals);
}

}  // namespace alignd::cuda
