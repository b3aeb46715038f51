// Batches of acceptors in k2's form: their products and their total scores.
//
// An acceptor's states are numbered from 0, which starts. The last is final: it has no arcs out, and exactly
// the arcs labelled -1 enter it. There are no states, or at least two.
#pragma once

#include <span>
#include <vector>

#include "cpu/interner.h"

namespace alignd::cpu {

struct Acceptors {
  std::span<const int32_t>
      state_splits;                     // each acceptor's first state in the batch, then the number of states
  std::span<const int32_t> arc_splits;  // each state's first arc, then the number of arcs
  const int32_t* destinations;          // within the arc's own acceptor
  const int32_t* labels;

  int64_t size() const { return std::ssize(state_splits) - 1; }
  int32_t states(int64_t i) const { return state_splits[i + 1] - state_splits[i]; }
  const int32_t* first_arcs(int64_t i) const { return &arc_splits[state_splits[i]]; }
  int32_t arcs(int64_t i) const { return first_arcs(i)[states(i)] - first_arcs(i)[0]; }
};

// The first arc whose label is below that of the one before it in its state, or -1. Labels compare as
// unsigned numbers, so -1 is the highest.
int32_t first_unsorted_arc(const Acceptors& acceptors);

// Each state's arcs in order of label. Nothing is copied if they already are.
class SortedArcs {
 public:
  SortedArcs(const Acceptors& acceptors, bool already_sorted);

  const uint32_t* labels() const {
    return order_.empty() ? reinterpret_cast<const uint32_t*>(acceptors.labels) : labels_.data();
  }
  int32_t arc(int32_t place) const { return order_.empty() ? place : order_[place]; }

  const Acceptors acceptors;

 private:
  std::vector<int32_t> order_;
  std::vector<uint32_t> labels_;
};

struct Product {
  struct Arc {
    int32_t destination, a_arc, b_arc;
  };
  std::vector<int32_t> first_arcs;  // one for each state
  std::vector<Arc> arcs;
};

// Visits the pairs of states that can be reached, breadth first.
class Intersector {
 public:
  Product run(const SortedArcs& a, int64_t a_index, const SortedArcs& b, int64_t b_index);

 private:
  int32_t number_of(int32_t a_state, int32_t b_state);

  Interner<int64_t> pairs_;
  int64_t room_ = 0;
};

// The best score of a path through acceptor `i`, or the log of the sum over its paths, and in `shares` its
// derivative by each of that acceptor's arc scores. Returns false if a cycle lies on the way to the final
// state.
bool total_score(const Acceptors& acceptors, int64_t i, const double* scores, bool sum, double& total,
                 double* shares);

}  // namespace alignd::cpu
