// Takes off an automaton what lies on no path from its start to its end.
//
// The kernels level each row by its best state and each frame by its best class. A dead end that scores far
// better than any path would cost the paths their precision.
#pragma once

#include "common/automaton.h"

namespace alignd {

class Trimmer {
 public:
  // The states that stay keep their order.
  void operator()(Automaton& a) {
    marks_.assign(a.states, 0);
    mark(a, a.start, &Edge::source, &Edge::target, 1);
    mark(a, a.end, &Edge::target, &Edge::source, 2);
    std::erase_if(a.edges,
                  [&](const Edge& edge) { return (marks_[edge.source] & marks_[edge.target]) != kBoth; });
    marks_[a.start] = marks_[a.end] = kBoth;
    int32_t kept = 0;
    for (int32_t& mark : marks_) mark = mark == kBoth ? kept++ : -1;
    if (std::exchange(a.states, kept) == kept) return;
    for (Edge& edge : a.edges) edge.source = marks_[edge.source], edge.target = marks_[edge.target];
    a.start = marks_[a.start], a.end = marks_[a.end];
  }

 private:
  static constexpr int32_t kBoth = 3;

  // Sets `bit` on each state that can be reached from `first`.
  void mark(const Automaton& a, int32_t first, int32_t Edge::* from, int32_t Edge::* to, int32_t bit) {
    heads_.assign(a.states, -1);
    next_.resize(a.edges.size());
    for (size_t e = 0; e < a.edges.size(); ++e) next_[e] = std::exchange(heads_[a.edges[e].*from], e);
    marks_[first] |= bit;
    for (waiting_ = {first}; !waiting_.empty();) {
      const int32_t state = waiting_.back();
      waiting_.pop_back();
      for (int32_t e = heads_[state]; e >= 0; e = next_[e]) {
        const int32_t reached = a.edges[e].*to;
        if (!(marks_[reached] & bit)) marks_[reached] |= bit, waiting_.push_back(reached);
      }
    }
  }

  std::vector<int32_t> marks_;         // for each state; at the end its new number
  std::vector<int32_t> heads_, next_;  // each state's edges, as a linked list
  std::vector<int32_t> waiting_;
};

}  // namespace alignd
