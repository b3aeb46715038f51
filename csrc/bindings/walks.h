// Turns an op's arguments into checked Walks, for either back end.
#pragma once

#include <algorithm>

#include "bindings/tensors.h"
#include "common/trim.h"

namespace alignd::bindings {

// The automata are in host memory; the emissions stay where they are.
class Walks {
 public:
  // `edges` has the rows source, target, class and sequence, and `ends` the rows start and end. Without the
  // sequence row, and with just two ends, all sequences share one automaton.
  Walks(const Tensor& scores, const Tensor& lengths, const Tensor& edges, const Tensor& weights,
        const Tensor& ends) {
    const Padded padded(scores, "log_scores", true, lengths, "lengths");
    const bool shared = edges.dim() == 2 && edges.size(0) == 3 && ends.dim() == 1 && ends.size(0) == 2;
    if (!shared) {
      require_axes(edges, "edges", 2, "(4, edges)");
      require(edges.size(0) == 4, "edges must have the shape (4, edges), but has ", edges.size(0),
              " rows; three will do only with start_end_states of the shape (2,)");
      require(ends.dim() == 2 && ends.size(0) == 2 && ends.size(1) == padded.size(),
              "start_end_states must have the shape (2, ", padded.size(), "): a column for each sequence");
    }
    require(edges.size(1) <= kLargestAxis, "there are ", edges.size(1), " edges; the most is ", kLargestAxis);
    require(weights.dim() == 1 && weights.size(0) == edges.size(1), "weights must have the shape (",
            edges.size(1), ",): one for each edge");
    const Tensor wide = on_host(weights, ScalarType::Double);
    read(Integers(edges, "edges").values(), {pointer<const double>(wide), size_t(wide.numel())},
         Integers(ends, "start_end_states").values(), shared, scores.size(2));
    std::ranges::for_each(automata_, Trimmer());
    for (int64_t b = 0; b < padded.size(); ++b) walks_.push_back({padded[b], &automata_[shared ? 0 : b]});
  }

  Walks(const Walks&) = delete;

  std::span<const Walk> all() const { return walks_; }
  int64_t size() const { return walks_.size(); }

 private:
  // Numbers each automaton's states from 0, in the caller's order, which keeps its edges on diagonals.
  class Numbering {
   public:
    Numbering(std::span<const int64_t> edge_states, std::span<const int64_t> ends) {
      int64_t highest = 0;
      for (const auto states : {edge_states, ends}) {
        for (const int64_t state : states) highest = std::max(highest, state);
      }
      if (highest >= 2 * std::ssize(edge_states) + 1024) {
        for (const auto states : {edge_states, ends})
          sparse_.insert(sparse_.end(), states.begin(), states.end());
        std::ranges::sort(sparse_);
      }
      table_.assign(sparse_.empty() ? highest + 1 : sparse_.size(), -1);
    }

    // Returns the sequence that has the state now, which is another one if that came first.
    int32_t claim(int64_t state, int32_t sequence) {
      int32_t& owner = entry(state);
      return owner < 0 ? owner = sequence : owner;
    }

    // After the last claim.
    void count(std::span<Automaton> automata) {
      for (int32_t& value : table_) value = value < 0 ? value : automata[value].states++;
    }
    int32_t operator()(int64_t state) { return entry(state); }

   private:
    int32_t& entry(int64_t state) {
      return table_[sparse_.empty() ? state : std::ranges::lower_bound(sparse_, state) - sparse_.begin()];
    }

    std::vector<int64_t> sparse_;  // every state, sorted, if the numbers are too high to index a table
    std::vector<int32_t> table_;   // each state's sequence, and later its number there
  };

  void read(std::span<const int64_t> rows, std::span<const double> weights, std::span<const int64_t> ends,
            bool shared, int64_t classes) {
    const int64_t count = weights.size(), batch = ends.size() / 2;
    const auto row = [&](int r, int64_t e) { return r == 3 && shared ? 0 : rows[r * count + e]; };
    Numbering numbers(rows.first(2 * count), ends);
    for (int64_t i = 0; i < 2 * batch; ++i) {
      const char* role = i < batch ? "start" : "end";
      require(ends[i] >= 0, "the ", role, " state of sequence ", i % batch, " is ", ends[i], ", below 0");
      const int64_t owner = numbers.claim(ends[i], i % batch);
      require(owner == i % batch, "the ", role, " state of sequence ", i % batch, " is ", ends[i],
              ", which belongs to sequence ", owner);
    }
    std::vector<int64_t> sizes(batch);
    for (int64_t e = 0; e < count; ++e) {
      const int64_t label = row(2, e), b = row(3, e);
      require(b >= 0 && b < batch, "edge ", e, " is of sequence ", b, ", but there are ", batch,
              " sequences");
      require(label >= 0 && label < classes, "edge ", e, " emits class ", label,
              ", but the classes are 0 to ", classes - 1);
      require(weights[e] < kInfinity<double>, "edge ", e, " has a weight that is NaN or infinitely good");
      for (const int64_t state : {row(0, e), row(1, e)}) {
        require(state >= 0, "edge ", e, " has the state ", state, ", below 0");
        const int64_t owner = numbers.claim(state, b);
        require(owner == b, "edge ", e, " of sequence ", b, " has the state ", state,
                ", which belongs to sequence ", owner);
      }
      ++sizes[b];
    }

    automata_.resize(batch);
    numbers.count(automata_);
    for (int64_t b = 0; b < batch; ++b) {
      automata_[b].start = numbers(ends[b]), automata_[b].end = numbers(ends[batch + b]);
      automata_[b].edges.reserve(sizes[b]);
    }
    for (int32_t e = 0; e < count; ++e) {
      if (weights[e] == -kInfinity<double>) continue;
      automata_[row(3, e)].edges.push_back(
          {numbers(row(0, e)), numbers(row(1, e)), int32_t(row(2, e)), e, weights[e]});
    }
  }

  std::vector<Automaton> automata_;
  std::vector<Walk> walks_;
};

}  // namespace alignd::bindings
