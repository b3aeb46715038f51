// Weighted automata whose every edge takes one frame and emits one class.
//
// With + and * from a semiring, and e the frame's emissions:
//
//   row'[s] = the sum over the edges into s of row[source] * weight * e[label]
//
// Before the first frame row[start] is one and all else zero. The result is row[end] after the last frame.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "common/emissions.h"
#include "common/semiring.h"

namespace alignd {

struct Edge {
  int32_t source;
  int32_t target;
  int32_t label;
  int32_t index;  // in the caller's list
  double weight;  // a finite log-score
};

// The states are 0 to states - 1, and the edges are in order of index.
struct Automaton {
  std::vector<Edge> edges;
  int32_t states = 0;
  int32_t start = 0;
  int32_t end = 0;
};

// One utterance. Many may share an automaton.
struct Walk {
  Emissions emissions;
  const Automaton* automaton;

  // Then the only possible path is the empty one.
  bool trivial() const { return emissions.frames == 0 || automaton->edges.empty(); }
  double trivial_score() const {
    return emissions.frames == 0 && automaton->start == automaton->end ? 0 : -kInfinity<double>;
  }
};

// Where a best path goes: a value for each frame. They are left alone without a finite score.
struct PathOutput {
  int32_t* classes;
  int32_t* edges;
  int64_t frame_stride;
};

// Items in order of a key, and otherwise as they came. Those with key k are items[starts[k]] up to
// items[starts[k + 1]].
template <class T>
struct Groups {
  std::vector<int32_t> starts;
  std::vector<T> items;

  template <class Key>
  void assign(std::span<const T> all, int64_t keys, Key key) {
    starts.assign(keys + 2, 0);
    for (const T& item : all) ++starts[key(item) + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    items.resize(all.size());
    for (const T& item : all) items[starts[key(item) + 1]++] = item;
    starts.pop_back();
  }

  int64_t size() const { return std::ssize(starts) - 1; }
  std::span<const T> operator[](int64_t key) const {
    return {items.data() + starts[key], items.data() + starts[key + 1]};
  }
};

// Traces a best path back through one frame.
struct Tracer {
  const int32_t* starts;  // the edges, grouped by target
  const Edge* edges;
  Emissions emissions;
  PathOutput out;
  int32_t state;
  double score = 0;  // of the part traced so far

  // `before` has the states' best scores before frame t, less any constant. Among equals, the edge of lowest
  // index wins.
  template <class Real>
  ALIGND_INLINE void step_back(int64_t t, const Real* before) {
    const Edge* chosen = nullptr;
    double highest = -kInfinity<double>, gain = kNaN;
    with_element_type(emissions.dtype, [&](auto element) {
      const auto* frame = emissions.frame<decltype(element)>(t);
      for (const Edge *edge = edges + starts[state], *end = edges + starts[state + 1]; edge < end; ++edge) {
        const double own = edge->weight + widen(frame[edge->label * emissions.class_stride]);
        if (const double total = before[edge->source] + own; total > highest)
          highest = total, gain = own, chosen = edge;
      }
    });
    score += gain;
    if (!chosen) return;  // only after an overflow
    out.classes[t * out.frame_stride] = chosen->label;
    out.edges[t * out.frame_stride] = chosen->index;
    state = chosen->source;
  }
};

}  // namespace alignd
