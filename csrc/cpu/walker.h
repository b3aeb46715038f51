// What the automaton kernels share: the way forward, in either semiring.
#pragma once

#include "cpu/lattice.h"
#include "cpu/segments.h"
#include "cpu/sparse.h"

namespace alignd::cpu {

// Moves the emissions from the edges to *nodes*, so that a frame is one sparse product and then one emission
// for each node. A state whose incoming edges all emit one class, as in CTC and HMMs, is its own node. Any
// other is *mixed*: it gets a further node for each class, and is their sum.
struct Nodes {
  struct Mixed {
    int32_t state;
    int32_t begin, end;  // its nodes
  };

  Groups<Edge> incoming;
  std::vector<int32_t> labels;  // for each node; any class in use where it has no entries
  std::vector<Entry> entries;   // from a source state, the column, to a node
  std::vector<Mixed> mixed;

  void assign(const Automaton& automaton) {
    incoming.assign(automaton.edges, automaton.states, [](const Edge& edge) { return edge.target; });
    labels.assign(automaton.states, automaton.edges[0].label);
    entries.clear(), mixed.clear();
    for (int32_t state = 0; state < automaton.states; ++state) {
      const auto edges = incoming[state];
      if (std::ranges::all_of(edges, [&](const Edge& edge) { return edge.label == edges[0].label; })) {
        for (const Edge& edge : edges)
          labels[state] = edge.label, entries.push_back({state, edge.source, edge.weight});
      } else {
        split(state, edges);
      }
    }
  }

 private:
  void split(int32_t state, std::span<const Edge> edges) {
    const int32_t begin = labels.size();
    classes_.reset(edges.size());
    for (const Edge& edge : edges)
      entries.push_back({begin + classes_.add(edge.label), edge.source, edge.weight});
    for (int32_t i = 0; i < classes_.size(); ++i) labels.push_back(classes_[i]);
    mixed.push_back({state, begin, int32_t(labels.size())});
  }

  Interner<int64_t> classes_;
};

// Frames go in the Lattice's steps, with the nodes as its positions. A row has a value for each node. Row 0
// is the one before the current segment, and row i + 1 the one after its frame i.
template <template <class> class Ring, class Real>
class Walker {
 public:
  using V = Vector<Real>;
  using S = Ring<V>;
  using Values = Parts<Ring, Real>;
  static constexpr int W = kLanes<Real>;

  // Equal rows, each with a vector of zeros on both sides.
  class Rows {
   public:
    void reset(int64_t count, int64_t width) {
      stride_ = width + 2 * W;
      buffer_.reserve(count * Values::kParts * stride_);
      for (int64_t i = 0; i < count; ++i) (*this)[i].set(-W, S::zero()), (*this)[i].set(width, S::zero());
    }
    Values operator[](int64_t i) const { return {&buffer_[i * Values::kParts * stride_ + W], stride_}; }

   private:
    Buffer<Real> buffer_;
    int64_t stride_ = 0;
  };

  // Returns whether the automaton is another than the last one.
  bool reset(const Walk& walk) {
    const bool fresh = std::exchange(automaton_, walk.automaton) != walk.automaton;
    if (fresh) {
      nodes_.assign(*automaton_);
      width_ = round_up(nodes_.labels.size(), W);
      matrix_.assign(nodes_.entries, width_, width_);
    }
    sequence_ = {walk.emissions, nodes_.labels.data(), std::ssize(nodes_.labels), nodes_.labels[0], true};
    lattice_.reset(sequence_);
    table_.reserve(Values::kParts * lattice_.table_size());
    emissions_.reset(kStep, width_);
    levels_ = scores_ = 0;
    return fresh;
  }

  // Goes forward keeping only the latest rows, and returns the end state's value.
  Ring<Real> run() {
    rows_.reset(kStep + 1, width_);
    put_one(rows_[0], automaton_->start);
    for (int64_t step = 0; step < steps(); ++step) {
      if (step > 0) copy(rows_[kStep], rows_[0]);
      advance(step, 0);
    }
    return rows_[frames_in(steps() - 1)].get(automaton_->end);
  }

  // Goes forward, and then back if turn(the end state's value) says so. backward(step, first) finds the rows
  // around that step's frames from row(first) on.
  template <class Turn, class Backward>
  void there_and_back(Turn turn, Backward backward) {
    const double row_bytes = double(width_) * sizeof(Ring<Real>);
    const Segments segments(steps(), kStep * row_bytes, row_bytes);
    const Values last = (rows_.reset(kStep * segments.span + 1, width_), rows_[kStep * segments.span]);
    checkpoints_.reset(segments.count, width_);
    put_one(last, automaton_->start);
    const int64_t final_row = (sequence_.emissions.frames - 1) % (kStep * segments.span) + 1;
    segments.there_and_back([&](int64_t s) { copy(last, checkpoints_[s]), copy(last, rows_[0]); },
                            [&](int64_t s) { copy(checkpoints_[s], rows_[0]); },
                            [&](int64_t step, int64_t i) { advance(step, kStep * i); },
                            [&] { return turn(rows_[final_row].get(automaton_->end)); },
                            [&](int64_t step, int64_t i) { backward(step, kStep * i); });
  }

  // Gives each node its emissions for the step, less each frame's best score, and returns the sum of those.
  __attribute__((noinline)) double read_emissions(int64_t step) {
    Real* table = table_.data();
    const int64_t size = lattice_.table_size(), width = width_;
    const double tops = lattice_.fill_levelled(step, Values{table, size});
    const auto positions = lattice_.positions();
    for (int part = 0; part < Values::kParts; ++part) {
      Real* out[kStep];
      for (int f = 0; f < kStep; ++f) out[f] = emissions_[f].data + part * emissions_[f].part_stride;
      for (int64_t i = 0; i < width; i += W) {
        V values[kStep];
        positions.label_scores(table + part * size, i, values);
        for (int f = 0; f < kStep; ++f) store(out[f] + i, values[f]);
      }
    }
    return tops;
  }

  void put_one(Values row, int32_t state) const {
    for (int64_t i = 0; i < width_; i += W) row.set(i, S::zero());
    row.set(state, Ring<Real>::one());
  }

  // Brings the row's highest level to 0, and returns what that took off.
  Real recentre(Values row) const {
    V top = splat<V>(-kInfinity<Real>);
    for (int64_t i = 0; i < width_; i += W) top = larger(Levels<S>::of(row.template get<V>(i)), top);
    top = fold_max(top);
    if (top[0] == -kInfinity<Real>) return 0;
    for (int64_t i = 0; i < width_; i += W) row.set(i, Levels<S>::lower(row.template get<V>(i), top));
    return top[0];
  }

  const Nodes& nodes() const { return nodes_; }
  int64_t width() const { return width_; }
  int64_t steps() const { return divide_up(sequence_.emissions.frames, kStep); }
  int frames_in(int64_t step) const {
    return std::min<int64_t>(kStep, sequence_.emissions.frames - kStep * step);
  }
  Values row(int64_t i) const { return rows_[i]; }
  Values emissions(int f) const { return emissions_[f]; }
  // What the first way forward took off the rows, and off the frames.
  double levels() const { return levels_; }
  double scores() const { return scores_; }

 private:
  void copy(Values from, Values to) const {
    for (int64_t i = 0; i < width_; i += W) to.set(i, from.template get<V>(i));
  }

  __attribute__((noinline)) void advance(int64_t step, int64_t first) {
    scores_ += read_emissions(step);
    if (step % (kRescaleFrames / kStep) == 0) levels_ += recentre(rows_[first]);
    for (int f = 0; f < frames_in(step); ++f) {
      const Values to = rows_[first + f + 1], emitted = emissions_[f];
      matrix_.multiply(rows_[first + f], [=](int64_t i, S sum) {
        to.set(i, Levels<S>::tidy(times(sum, emitted.template get<V>(i))));
      });
      for (const auto [state, begin, end] : nodes_.mixed) {
        Ring<Real> sum = to.get(begin);
        for (int32_t node = begin + 1; node < end; ++node) sum = plus(sum, to.get(node));
        to.set(state, sum);
      }
    }
  }

  const Automaton* automaton_ = nullptr;
  Nodes nodes_;
  SparseMatrix<Ring, Real> matrix_;
  int64_t width_ = 0;
  Sequence sequence_;
  Lattice<Real> lattice_;
  Buffer<Real> table_;
  Rows emissions_, rows_, checkpoints_;
  double levels_ = 0, scores_ = 0;
};

}  // namespace alignd::cpu
