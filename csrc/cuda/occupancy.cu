// CTC forward-backward.
//
// The lattice reads the same backwards, so the backward sums are the forward sums of the reversed sequence,
// and the two sweeps run side by side in separate blocks. Each keeps its sums for every frame. The whole
// device then multiplies them, a warp per frame. A frame is divided by its own total, so the sweeps' shifts
// cancel.
#include "cuda/kernels.h"
#include "cuda/sweep.cuh"

namespace alignd::cuda {
namespace {

struct Meeting {
  void* sums[2];  // forward, then backward: [frames][length + 1] cells
  // The positions that have the same label are chained, so that one lane adds them up, in a fixed order.
  const int32_t* next;  // for each position, or -1
  const int32_t* firsts;
  int32_t chains;
  OccupancyOutput out;
};

// The forward sums include their frame's emission and the backward ones do not, so a product has it once.
template <class Real>
struct SumRecorder {
  using S = Scaled<Real>;
  Cell<S>* sums;  // from the chunk's first frame
  int64_t width;
  int frames;  // left, from there
  bool backward;

  template <bool Loop>
  ALIGND_DEVICE void see(const Step<S>& step) {
    Cell<S> arriving = step.from;
    ctc_step<Loop>(arriving.blank, arriving.label, step.before, step.repeats, S::one(), S::one());
    const Cell<S> kept{choose(backward, arriving.blank, step.to.blank),
                       choose(backward, arriving.label, step.to.label)};
    if (step.owned && step.frame < frames) sums[step.frame * width + step.position] = kept;
  }
};

// Lattice `count` + b is lattice b reversed.
template <class Real>
__global__ void __launch_bounds__(kMostWarps<Real>* kLanes, 1)
    sweep_kernel(const int64_t* items, const Lattice* lattices, const Meeting* meetings, int64_t count,
                 double* totals) {
  const int64_t item = items[blockIdx.x], b = item % count, width = lattices[item].sequence.length + 1;
  const int frames = int(lattices[item].sequence.emissions.frames);
  const bool backward = item >= count;
  auto* sums = static_cast<Cell<Scaled<Real>>*>(meetings[b].sums[backward]);
  const double total = sum_paths<Real>(lattices[item], [=](int chunk) {
    return SumRecorder<Real>{sums + chunk * kChunk * width, width, frames - chunk * kChunk, backward};
  });
  if (threadIdx.x == 0 && !backward) totals[b] = total;
}

template <class Real>
ALIGND_DEVICE void meet(const Sequence s, const Meeting meeting, int64_t t) {
  using S = Scaled<Real>;
  const int length = int(s.length), later = int(s.emissions.frames - 1 - t);
  const auto* ahead = static_cast<const Cell<S>*>(meeting.sums[0]) + t * (s.length + 1);
  const auto* behind = static_cast<const Cell<S>*>(meeting.sums[1]) + later * (s.length + 1);
  // No path is at other positions in this frame, and the sweeps may not have written them.
  const Band blanks{larger(0, length - later), smaller(length, int(t)) + 1};
  const Band labels{larger(0, length - 1 - later), smaller(length - 1, int(t)) + 1};
  const auto product = [](S a, S b) { return rescale(times(a, b)); };
  const auto through_label = [&](int j) { return product(ahead[j].label, behind[length - 1 - j].label); };

  S blank = S::zero(), label = S::zero();
  for (int j = labels.begin + lane_index(); j < blanks.end; j += kLanes) {
    if (blanks.holds(j)) blank = plus(blank, product(ahead[j].blank, behind[length - j].blank));
    if (labels.holds(j)) label = plus(label, through_label(j));
  }
  const auto add = [](S a, S b) { return plus(a, b); };
  blank = fold_lanes(blank, add);
  const S whole = plus(blank, fold_lanes(label, add));

  Real* shares = meeting.out.frame<Real>(t);
  if (lane_index() == 0) shares[s.blank] = share(blank, whole);
  for (int chain = lane_index(); chain < meeting.chains; chain += kLanes) {
    const int first = meeting.firsts[chain];
    S sum = S::zero();
    for (int j = first; j >= 0 && j < labels.end; j = meeting.next[j]) {
      if (j >= labels.begin) sum = plus(sum, through_label(j));
    }
    shares[s.labels[first]] = share(sum, whole);
  }
}

// It waits for memory most of the time, so as many warps as the registers allow share a multiprocessor.
template <class Real>
__global__ void __launch_bounds__(kFrameWarps* kLanes, sizeof(Real) == 4 ? 4 : 2)
    meet_kernel(const Lattice* lattices, const int64_t* offsets, int64_t count, const Meeting* meetings,
                const double* totals) {
  for_each_frame(offsets, count, [&](int64_t b, int64_t t) {
    const bool is_own = (lattices[b].sequence.emissions.dtype == DType::kFloat64) == (sizeof(Real) == 8);
    if (is_own && totals[b] > -kInfinity<double>) meet<Real>(lattices[b].sequence, meetings[b], t);
  });
}

// `room` takes the reversed labels and then the reversed kinds.
Sequence reversed_sequence(Sequence s, int32_t* room) {
  s.emissions = reversed(s.emissions);
  std::reverse_copy(s.labels, s.labels + s.length, room);
  s.labels = room;
  if (s.kinds) std::reverse_copy(s.kinds, s.kinds + s.length, room + s.length), s.kinds = room + s.length;
  return s;
}

// Returns the number of chains. `nearest` has a -1 for each class, before and after.
int32_t chain_labels(const Sequence& s, std::vector<int32_t>& nearest, int32_t* next, int32_t* firsts) {
  if (std::ssize(nearest) < s.emissions.classes) nearest.resize(s.emissions.classes, -1);
  for (int32_t j = int32_t(s.length) - 1; j >= 0; --j) next[j] = std::exchange(nearest[s.labels[j]], j);
  int32_t chains = 0;
  for (int32_t j = 0; j < s.length; ++j) {
    firsts[chains] = j;
    chains += std::exchange(nearest[s.labels[j]], -1) == j;
  }
  return chains;
}

}  // namespace

void occupancies(Stream& stream, std::span<const Sequence> batch, std::span<const OccupancyOutput> outputs,
                 double* totals) {
  const int64_t count = batch.size();
  int64_t label_count = 0;
  for (const Sequence& s : batch) label_count += s.length;
  std::vector<Sequence> both(batch.begin(), batch.end());
  std::vector<int32_t> reversed_labels(2 * label_count), next(label_count), firsts(label_count), nearest;
  std::vector<Meeting> meetings(count);

  Workspace workspace;
  for (int64_t b = 0, first = 0; b < count; first += batch[b++].length) {
    const Sequence& s = batch[b];
    both.push_back(reversed_sequence(s, reversed_labels.data() + 2 * first));
    meetings[b].chains = chain_labels(s, nearest, next.data() + first, firsts.data() + first);
    meetings[b].out = outputs[b];
    workspace.send(meetings[b].next, next.data() + first, s.length);
    workspace.send(meetings[b].firsts, firsts.data() + first, meetings[b].chains);
    for (void*& sums : meetings[b].sums) {
      workspace.reserve(sums, s.emissions.frames * (s.length + 1) * 4 * LatticeBatch::real_bytes(s));
    }
  }
  const Meeting* on_device = nullptr;
  workspace.send(on_device, meetings.data(), count);
  LatticeBatch lattices(workspace, both, 2);
  lattices.commit(workspace, stream);
  lattices.launch_all(stream, "CTC forward-backward", sweep_kernel<float>, sweep_kernel<double>, on_device,
                      count, totals);
  for (const int64_t bytes : {4, 8}) {
    if (std::ranges::count(batch, bytes, LatticeBatch::real_bytes) == 0) continue;
    lattices.launch_frames(stream, "CTC occupancies", bytes == 4 ? meet_kernel<float> : meet_kernel<double>,
                           count, on_device, totals);
  }
}

}  // namespace alignd::cuda
