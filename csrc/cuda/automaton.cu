// Viterbi and Baum-Welch on any automaton.
//
// A block sweeps a sequence, with its rows in device memory and one barrier per frame. The backward sums are
// the forward sums of the reversed automaton and frames, so as with CTC the two sweeps run side by side, and
// the whole device then multiplies them, a warp per frame.
#include <bit>
#include <deque>

#include "cuda/kernels.h"
#include "cuda/lattice.cuh"

namespace alignd::cuda {
namespace {

constexpr int kSweepWarps = 16;
static_assert(2 * kSweepWarps * sizeof(double) <= kReductionBytes);

template <class S>
struct Link {
  int32_t from;   // a state
  int32_t other;  // in a sweep the class, and in a meeting the state that it leads to
  S weight;
};

// An automaton's edges, in groups that are each added up.
template <class S>
struct Sums {
  const int32_t* starts;
  const Link<S>* links;
  int32_t count;
  int32_t lanes;  // that share a group: a power of two

  // Called by whole warps, as one of `threads`. One lane for each group then calls finish(group, sum).
  template <class Term, class Finish>
  ALIGND_DEVICE void for_each(int thread, int threads, Term term, Finish finish) const {
    for (int first = 0; first < count; first += threads / lanes) {
      const int group = first + thread / lanes, end = group < count ? starts[group + 1] : 0;
      S sum = S::zero();
      for (int i = group < count ? starts[group] + thread % lanes : 0; i < end; i += lanes)
        sum = plus(sum, term(links[i]));
      sum = fold_lanes(sum, [](S a, S b) { return plus(a, b); }, lanes);
      if (group < count && thread % lanes == 0) finish(group, sum);
    }
  }
};

template <class S>
struct Pass {
  Sums<S> into;  // each state
  int32_t start, end;
  S* rows;  // the one before frame t is number t % kept
  int64_t kept;

  ALIGND_DEVICE S* row(int64_t t) const { return rows + (t < kept ? t : t & 1) * into.count; }
};

// A class's score, less its frame's best.
template <class S>
ALIGND_DEVICE S emission(const Emissions& e, int64_t t, int32_t label, typename Levels<S>::Real top) {
  decltype(top) score = 0;
  with_element_type(e.dtype, [&](auto element) {
    using T = decltype(element);
    if constexpr (std::is_same_v<Widened<T>, decltype(top)>)
      score = widen(e.frame<T>(t)[label * e.class_stride]);
  });
  return Levels<S>::from_score(score - top);
}

// Returns the end state's value, and adds what it took off the rows to `levels`. Each row has the highest
// level of the one before taken off.
template <class S>
ALIGND_DEVICE S sweep(const Lattice& lattice, const Pass<S> pass, double& levels) {
  using Real = typename Levels<S>::Real;
  const Emissions e = lattice.sequence.emissions;
  for (int s = threadIdx.x; s < pass.into.count; s += blockDim.x)
    pass.row(0)[s] = choose(s == pass.start, S::one(), S::zero());
  Real highest = 0;
  for (int64_t t = 0;; ++t) {
    // Two sets, since a fast warp may write the next frame's while a slow one still reads these.
    Real* peaks = shared_memory<Real>() + (t & 1) * kSweepWarps;
    highest = max_lanes(highest);
    if (lane_index() == 0) peaks[warp_index()] = highest;
    __syncthreads();
    const S* from = pass.row(t);
    if (t == e.frames) return from[pass.end];
    for (int warp = 0; warp < warp_count(); ++warp) highest = larger(peaks[warp], highest);
    const Real peak = highest > -kInfinity<Real> ? highest : 0,
               top = static_cast<const Real*>(lattice.tops)[t];
    levels += peak;
    highest = -kInfinity<Real>;
    pass.into.for_each(
        threadIdx.x, blockDim.x,
        [&](Link<S> link) {
          return times(times(from[link.from], link.weight), emission<S>(e, t, link.other, top));
        },
        [&](int state, S sum) {
          pass.row(t + 1)[state] = sum = Levels<S>::lower(Levels<S>::tidy(sum), peak);
          highest = larger(Levels<S>::of(sum), highest);
        });
  }
}

// The sum of the frames' best scores, which is +inf if one is invalid.
template <class Real, class S>
ALIGND_DEVICE double sum_tops(const Lattice& lattice, const Pass<S>& pass) {
  const bool emits = pass.into.starts[pass.into.count] > 0;
  return sum_array(static_cast<const Real*>(lattice.tops), emits ? lattice.sequence.emissions.frames : 0);
}

template <class Real>
__global__ void __launch_bounds__(kSweepWarps* kLanes, 1)
    viterbi_kernel(const Lattice* lattices, const Pass<Best<Real>>* passes, const Tracer* tracers,
                   double* totals) {
  const int64_t b = blockIdx.x;
  double levels = 0;
  const bool valid = sum_tops<Real>(lattices[b], passes[b]) < kInfinity<double>;
  const Real last = sweep(lattices[b], passes[b], levels).score;
  if (threadIdx.x > 0) return;
  Tracer tracer = tracers[b];
  if (valid && last > -kInfinity<Real> && last < kInfinity<Real>) {
    for (int64_t t = tracer.emissions.frames - 1; t >= 0; --t) tracer.step_back(t, &passes[b].row(t)->score);
  } else {
    tracer.score = valid ? last : kNaN;
  }
  totals[b] = tracer.score;
}

// Blocks from `count` on go backward.
template <class Real>
__global__ void __launch_bounds__(kSweepWarps* kLanes, 1)
    sum_kernel(const Lattice* lattices, const Pass<Scaled<Real>>* passes, int64_t count, double* totals) {
  const int64_t b = blockIdx.x;
  double levels = 0;
  const double scores = sum_tops<Real>(lattices[b], passes[b]);
  const Scaled<Real> last = sweep(lattices[b], passes[b], levels);
  if (threadIdx.x == 0 && b < count) totals[b] = log_total(last, levels, scores);
}

template <class Real>
struct Meeting {
  Sums<Scaled<Real>> by_class;  // in the order of the lattice's labels and then its blank
  OccupancyOutput out;
};

// A frame is divided by its own total, so whatever the sweeps took off cancels.
template <class Real>
__global__ void __launch_bounds__(kFrameWarps* kLanes)
    meet_kernel(const Lattice* lattices, const int64_t* offsets, int64_t count,
                const Pass<Scaled<Real>>* passes, const Meeting<Real>* meetings, const double* totals,
                bool logs) {
  using S = Scaled<Real>;
  for_each_frame(offsets, count, [&](int64_t b, int64_t t) {
    if (!(totals[b] > -kInfinity<double> && totals[b] < kInfinity<double>)) return;
    const Sequence& s = lattices[b].sequence;
    const S *ahead = passes[b].row(t), *behind = passes[count + b].row(s.emissions.frames - 1 - t);
    const Real top = static_cast<const Real*>(lattices[b].tops)[t];
    const auto for_each_class = [&](auto finish) {
      meetings[b].by_class.for_each(
          lane_index(), kLanes,
          [&](Link<S> link) { return times(times(ahead[link.from], link.weight), behind[link.other]); },
          [&](int group, S sum) {
            const int32_t label = group < s.length ? s.labels[group] : s.blank;
            finish(label, rescale(times(sum, emission<S>(s.emissions, t, label, top))));
          });
    };
    S whole = S::zero();
    for_each_class([&](int32_t, S sum) { whole = plus(whole, sum); });
    whole = fold_lanes(whole, [](S a, S b) { return plus(a, b); });
    for_each_class([&](int32_t label, S sum) {
      meetings[b].out.template frame<Real>(t)[label] = logs ? log_share(sum, whole) : share(sum, whole);
    });
  });
}

// An automaton's edges as the device takes them, in host memory that lasts until the workspace is committed.
template <class S>
struct Grouping {
  Groups<Edge> edges;
  std::vector<Link<S>> links;
  Sums<S> on_device;

  template <class Key>
  Grouping(Workspace& workspace, const Automaton& automaton, int32_t keys, Key key, int32_t Edge::* from,
           int32_t Edge::* other) {
    edges.assign(automaton.edges, keys, key);
    links.reserve(edges.items.size());
    for (const Edge& edge : edges.items)
      links.push_back({edge.*from, edge.*other, Levels<S>::from_weight(edge.weight)});
    // A lane takes about four edges of a group.
    const int lanes = std::bit_floor(std::clamp<size_t>(links.size() / (4 * size_t(keys)), 1, kLanes));
    on_device = {nullptr, nullptr, keys, lanes};
    workspace.send(on_device.starts, edges.starts.data(), keys + 1);
    workspace.send(on_device.links, links.data(), links.size());
  }
};

// Gathers a batch's passes. An automaton that consecutive walks share is sent once.
template <class S>
class Passes {
 public:
  Workspace workspace;

  Passes(std::span<const Walk> batch, bool keep_rows, bool both_ways)
      : batch_(batch), sequences_(batch.size() << both_ways), passes_(sequences_.size()) {
    for (size_t b = 0; b < batch.size(); ++b) {
      const Automaton& a = *batch[b].automaton;
      if (b == 0 || batch[b - 1].automaton != &a) add(a, both_ways);
      sources_.push_back(&automata_.back());
      const std::vector<int32_t>& classes = automata_.back().classes;
      for (size_t i = b; i < passes_.size(); i += batch.size()) {
        const Emissions e = i == b ? batch[b].emissions : reversed(batch[b].emissions);
        sequences_[i] = {e, classes.data(), std::ssize(classes) - 1, classes.back(), true};
        passes_[i] = {
            {}, i == b ? a.start : a.end, i == b ? a.end : a.start, nullptr, keep_rows ? e.frames + 1 : 2};
        workspace.reserve(passes_[i].rows, passes_[i].kept * a.states * sizeof(S));
        workspace.copy(passes_[i].into, grouping(b, i == b ? kForward : kBackward).on_device);
      }
    }
    workspace.send(on_device_, passes_.data(), passes_.size());
  }

  enum Kind { kForward, kBackward, kByClass };
  const Grouping<S>& grouping(size_t b, Kind kind) const { return sources_[b]->groupings[kind]; }
  const Pass<S>* on_device() const { return on_device_; }

  // Commits the workspace, and queues `kernel` with a block for each pass. Its parameters are the lattices,
  // the passes, and then `arguments`, which are read after the commit.
  template <class Kernel, class... Arguments>
  LatticeBatch run(Stream& stream, const char* name, Kernel kernel, const Arguments&... arguments) {
    LatticeBatch lattices(workspace, sequences_, 0);
    lattices.commit(workspace, stream);
    int64_t threads = 1;
    for (const Pass<S>& pass : passes_)
      threads = std::max(threads, int64_t{pass.into.count} * pass.into.lanes);
    launch(stream, name, kernel, passes_.size(), std::min<int64_t>(kSweepWarps, divide_up(threads, kLanes)),
           kReductionBytes, lattices.on_device(), on_device_, arguments...);
    return lattices;
  }

 private:
  struct Prepared {
    std::vector<int32_t> classes;  // those that its edges emit; at least one
    std::deque<Grouping<S>> groupings;
  };

  void add(const Automaton& a, bool both_ways) {
    auto& [classes, groupings] = automata_.emplace_back();
    for (const Edge& edge : a.edges) {
      if (edge.label >= std::ssize(ranks_)) ranks_.resize(edge.label + 1);
      int32_t& rank = ranks_[edge.label];
      if (rank < std::ssize(classes) && classes[rank] == edge.label) continue;
      rank = classes.size();
      classes.push_back(edge.label);
    }
    if (classes.empty()) classes.push_back(0);
    groupings.emplace_back(
        workspace, a, a.states, [](const Edge& e) { return e.target; }, &Edge::source, &Edge::label);
    if (!both_ways) return;
    groupings.emplace_back(
        workspace, a, a.states, [](const Edge& e) { return e.source; }, &Edge::target, &Edge::label);
    const auto rank = [this](const Edge& e) { return ranks_[e.label]; };
    groupings.emplace_back(workspace, a, classes.size(), rank, &Edge::source, &Edge::target);
  }

  std::span<const Walk> batch_;
  std::deque<Prepared> automata_;
  std::vector<int32_t> ranks_;            // each class's place in the latest `classes`, if it is there
  std::vector<const Prepared*> sources_;  // for each walk
  std::vector<Sequence> sequences_;       // stand for the passes' frames and classes in a LatticeBatch
  std::vector<Pass<S>> passes_;
  const Pass<S>* on_device_ = nullptr;
};

template <class Real>
void viterbi_in(Stream& stream, std::span<const Walk> batch, std::span<const PathOutput> outputs,
                double* totals) {
  Passes<Best<Real>> passes(batch, true, false);
  std::vector<Tracer> tracers(batch.size());
  for (size_t b = 0; b < batch.size(); ++b) {
    const auto& into = passes.grouping(b, passes.kForward);
    tracers[b] = {nullptr, nullptr, batch[b].emissions, outputs[b], batch[b].automaton->end};
    passes.workspace.copy(tracers[b].starts, into.on_device.starts);
    if (b > 0 && batch[b].automaton == batch[b - 1].automaton) {
      passes.workspace.copy(tracers[b].edges, tracers[b - 1].edges);
    } else {
      passes.workspace.send(tracers[b].edges, into.edges.items.data(), into.edges.items.size());
    }
  }
  const Tracer* on_device = nullptr;
  passes.workspace.send(on_device, tracers.data(), tracers.size());
  passes.run(stream, "Viterbi on automata", viterbi_kernel<Real>, on_device, totals);
}

template <class Real>
void baum_welch_in(Stream& stream, std::span<const Walk> batch, std::span<const OccupancyOutput> outputs,
                   bool logs, double* totals) {
  Passes<Scaled<Real>> passes(batch, !outputs.empty(), !outputs.empty());
  std::vector<Meeting<Real>> meetings(outputs.size());
  for (size_t b = 0; b < outputs.size(); ++b) {
    meetings[b].out = outputs[b];
    passes.workspace.copy(meetings[b].by_class, passes.grouping(b, passes.kByClass).on_device);
  }
  const Meeting<Real>* on_device = nullptr;
  passes.workspace.send(on_device, meetings.data(), meetings.size());
  const LatticeBatch lattices =
      passes.run(stream, "sums over automata", sum_kernel<Real>, std::ssize(batch), totals);
  lattices.launch_frames(stream, "occupancies of automata", meet_kernel<Real>, outputs.size(),
                         passes.on_device(), on_device, totals, logs);
}

bool in_double(std::span<const Walk> batch) {
  return !batch.empty() && batch[0].emissions.dtype == DType::kFloat64;
}

}  // namespace

void viterbi(Stream& stream, std::span<const Walk> batch, std::span<const PathOutput> outputs,
             double* totals) {
  (in_double(batch) ? viterbi_in<double> : viterbi_in<float>)(stream, batch, outputs, totals);
}

void baum_welch(Stream& stream, std::span<const Walk> batch, std::span<const OccupancyOutput> outputs,
                bool logs, double* totals) {
  (in_double(batch) ? baum_welch_in<double> : baum_welch_in<float>)(stream, batch, outputs, logs, totals);
}

}  // namespace alignd::cuda
