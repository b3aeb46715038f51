#include "cpu/acceptors.h"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "common/numeric.h"

namespace alignd::cpu {
namespace {

constexpr double kNever = -kInfinity<double>;

// Calls match(i, j) for all equal labels of two sorted lists, by looking each of `few` up in `many`.
template <class Match>
void match_labels(const uint32_t* few, int32_t i, int32_t few_end, const uint32_t* many, int32_t first,
                  int32_t many_end, Match match) {
  for (; i < few_end; ++i) {
    const uint32_t label = few[i];
    // Lists of like length match at once or at the next place.
    if (first < many_end && many[first] < label && ++first < many_end && many[first] < label) {
      first = std::lower_bound(many + first, many + many_end, label) - many;
    }
    for (int32_t j = first; j < many_end && many[j] == label; ++j) match(i, j);
  }
}

double log_add(double a, double b) {
  if (a == kNever || b == kNever) return a == kNever ? b : a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// The states that can be reached, each after all that lead to it. It leaves out those on or behind a cycle,
// and is empty if the final state is one of them.
std::vector<int32_t> topological_order(const int32_t* first_arcs, const int32_t* destinations,
                                       int32_t states) {
  std::vector<int32_t> waiting(states), order{0};
  for (size_t n = 0; n < order.size(); ++n) {
    for (int32_t arc = first_arcs[order[n]]; arc < first_arcs[order[n] + 1]; ++arc) {
      if (waiting[destinations[arc]]++ == 0 && destinations[arc] != 0) order.push_back(destinations[arc]);
    }
  }
  order.resize(1);
  if (waiting[0] > 0) return waiting.back() > 0 ? std::vector<int32_t>{} : order;
  for (size_t n = 0; n < order.size(); ++n) {
    for (int32_t arc = first_arcs[order[n]]; arc < first_arcs[order[n] + 1]; ++arc) {
      if (--waiting[destinations[arc]] == 0) order.push_back(destinations[arc]);
    }
  }
  if (waiting.back() > 0) order.clear();
  return order;
}

}  // namespace

int32_t first_unsorted_arc(const Acceptors& acceptors) {
  const auto* labels = reinterpret_cast<const uint32_t*>(acceptors.labels);
  const auto splits = acceptors.arc_splits;
  for (size_t state = 0; state + 1 < splits.size(); ++state) {
    const uint32_t* end = labels + splits[state + 1];
    const uint32_t* found = std::is_sorted_until(labels + splits[state], end);
    if (found != end) return found - labels;
  }
  return -1;
}

SortedArcs::SortedArcs(const Acceptors& acceptors, bool already_sorted) : acceptors(acceptors) {
  if (already_sorted) return;
  const auto splits = acceptors.arc_splits;
  order_.resize(splits.back());
  labels_.resize(splits.back());
  std::vector<uint64_t> keys;
  for (size_t state = 0; state + 1 < splits.size(); ++state) {
    keys.clear();
    for (int32_t arc = splits[state]; arc < splits[state + 1]; ++arc) {
      keys.push_back(uint64_t(uint32_t(acceptors.labels[arc])) << 32 | arc);
    }
    std::sort(keys.begin(), keys.end());
    for (size_t k = 0; k < keys.size(); ++k) {
      order_[splits[state] + k] = int32_t(keys[k]);
      labels_[splits[state] + k] = keys[k] >> 32;
    }
  }
}

ALIGND_INLINE int32_t Intersector::number_of(int32_t a_state, int32_t b_state) {
  if (pairs_.size() == room_) [[unlikely]] {
    const std::vector<int64_t> known(&pairs_[0], &pairs_[0] + room_);
    pairs_.reset(room_ *= 4);
    for (const int64_t pair : known) pairs_.add(pair);
  }
  return pairs_.add(int64_t{a_state} << 32 | b_state);
}

Product Intersector::run(const SortedArcs& a, int64_t a_index, const SortedArcs& b, int64_t b_index) {
  Product product;
  const int32_t b_states = b.acceptors.states(b_index), a_states = a.acceptors.states(a_index);
  if (a_states == 0 || b_states == 0) return product;
  const int32_t *a_first = a.acceptors.first_arcs(a_index), *b_first = b.acceptors.first_arcs(b_index);
  pairs_.reset(room_ = 2 * int64_t{std::min(a_states, b_states)});
  number_of(0, 0);
  const auto add_arc = [&](int32_t a_place, int32_t b_place) {
    if (product.arcs.size() >= INT32_MAX - 2) throw std::length_error("a product has over 2^31 arcs");
    const int32_t a_arc = a.arc(a_place), b_arc = b.arc(b_place);
    const int32_t a_next = a.acceptors.destinations[a_arc], b_next = b.acceptors.destinations[b_arc];
    product.arcs.push_back({a_next == a_states - 1 ? -1 : number_of(a_next, b_next), a_arc, b_arc});
  };
  for (int32_t state = 0; state < pairs_.size(); ++state) {
    product.first_arcs.push_back(product.arcs.size());
    const int32_t *a_arcs = a_first + (pairs_[state] >> 32), *b_arcs = b_first + int32_t(pairs_[state]);
    if (a_arcs[1] - a_arcs[0] < b_arcs[1] - b_arcs[0]) {
      match_labels(a.labels(), a_arcs[0], a_arcs[1], b.labels(), b_arcs[0], b_arcs[1], add_arc);
    } else {
      match_labels(b.labels(), b_arcs[0], b_arcs[1], a.labels(), a_arcs[0], a_arcs[1],
                   [&](int32_t b_place, int32_t a_place) { add_arc(a_place, b_place); });
    }
  }
  // Only now is the final state's number known.
  for (Product::Arc& arc : product.arcs)
    arc.destination = arc.destination < 0 ? pairs_.size() : arc.destination;
  product.first_arcs.push_back(product.arcs.size());
  return product;
}

bool total_score(const Acceptors& acceptors, int64_t i, const double* scores, bool sum, double& total,
                 double* shares) {
  const int32_t states = acceptors.states(i);
  const int32_t *first_arcs = acceptors.first_arcs(i), *destinations = acceptors.destinations;
  std::fill_n(shares + first_arcs[0], acceptors.arcs(i), 0.0);
  total = kNever;
  if (states == 0) return true;
  const std::vector<int32_t> order = topological_order(first_arcs, destinations, states);
  if (order.empty()) return false;

  // The score from each state onwards. Arcs into dead ends are skipped, so that a NaN there stays there.
  std::vector<double> onward(states, kNever);
  onward.back() = 0;
  for (auto state = order.rbegin(); state != order.rend(); ++state) {
    double& score = onward[*state];
    for (int32_t arc = first_arcs[*state]; arc < first_arcs[*state + 1]; ++arc) {
      if (onward[destinations[arc]] == kNever) continue;
      const double through = scores[arc] + onward[destinations[arc]];
      score = sum ? log_add(score, through) : through > score || std::isnan(through) ? through : score;
    }
  }
  total = onward[0];
  if (!std::isfinite(total)) return true;

  // Each state hands its share on to its arcs: in proportion, or all of it to the first of the best.
  std::vector<double> held(states);
  held[0] = 1;
  for (const int32_t state : order) {
    for (int32_t arc = first_arcs[state]; held[state] > 0 && arc < first_arcs[state + 1]; ++arc) {
      if (onward[destinations[arc]] == kNever) continue;
      const double behind = (scores[arc] + onward[destinations[arc]]) - onward[state];
      shares[arc] = sum ? held[state] * std::exp(behind) : behind == 0;
      held[destinations[arc]] += shares[arc];
      if (!sum && behind == 0) break;
    }
  }
  return true;
}

}  // namespace alignd::cpu
