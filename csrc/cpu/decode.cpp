// Prefix beam search. For a prefix p with last label c and parent q, and a frame's probabilities y:
//
//   blank'(p) = total(p) y[blank]
//   label'(p) = label(p) y[c] + (blank(q) if q also ends with c, else total(q)) y[c]
//
// where total = blank + label. Without label loops the first term of label' goes, and the second always takes
// total(q). A prefix outside the beam counts as 0.
//
// The next beam is exactly the best of all these, yet most are never formed. A new prefix scores its parent's
// total plus its class's score, so with both in order, a heap yields the new prefixes best first. Among
// equals, a prefix that is in the beam goes before a new one, then the earlier parent and the lower class go
// first.
#include "cpu/decode.h"

#include "cpu/frame_reader.h"
#include "cpu/prefix_tree.h"

namespace alignd::cpu {
namespace {

constexpr double kZero = -kInfinity<double>;
constexpr int32_t kNone = PrefixTree::kNone;

double log_add(double a, double b) {
  const double high = larger(a, b), gap = smaller(a, b) - high;
  return gap > -37 ? high + std::log(1 + std::exp(gap)) : high;  // the gap is NaN between two zeros
}

class BeamSearch {
 public:
  BeamSearch(const DecodeInput& input, const BeamOptions& options) : input_(input), options_(options) {
    tree_.hold(PrefixTree::kRoot);
    tree_[PrefixTree::kRoot].rank = 0;
  }

  void advance(const FrameReader& frame) {
    carry_on(frame);
    double floor = kept_.empty() ? kZero : kept_[0].total - options_.threshold;
    if (std::ssize(kept_) == options_.size) floor = larger(floor, kept_.back().total);
    // No more classes can enter than the beam holds, and a parent passes over its own last label.
    frame.best_classes(options_.size + 1, floor - beam_[0].total, input_.blank, classes_);
    offers_.clear();
    if (!classes_.empty()) offer_repeats(frame, floor), offer(0, 0);
    choose();
    for (const Prefix& prefix : beam_) tree_[prefix.node].rank = kNone;
    for (int32_t rank = 0; rank < std::ssize(next_); ++rank) {
      tree_.hold(next_[rank].node);
      tree_[next_[rank].node].rank = rank;
    }
    for (const Prefix& prefix : beam_) tree_.release(prefix.node);
    beam_.swap(next_);
  }

  std::vector<Hypothesis> best(double offset) const {
    std::vector<Hypothesis> found;
    for (int64_t rank = 0; rank < std::min<int64_t>(options_.nbest, beam_.size()); ++rank) {
      found.push_back({tree_.labels(beam_[rank].node), beam_[rank].total + offset});
    }
    return found;
  }

 private:
  struct Prefix {
    double total, blank, label;
    int32_t node, last;
  };

  // The prefix `parent` of the beam, extended by `label`, which is classes_[place] unless it is a repeat.
  struct Offer {
    double score;
    int32_t parent, label, place;

    bool operator<(const Offer& other) const {  // the better comes last, as a heap wants it
      return std::tie(score, other.parent, other.label) < std::tie(other.score, parent, label);
    }
  };

  bool repeats(const Prefix& parent, int32_t label) const {
    return input_.label_loop && parent.last == label;
  }

  // Fills kept_ with the beam's own prefixes after this frame, in order.
  void carry_on(const FrameReader& frame) {
    const double blank_score = frame[input_.blank];
    kept_.clear();
    for (const Prefix& prefix : beam_) {
      double label = input_.label_loop ? prefix.label : kZero;
      if (prefix.last != kNone) {
        if (const int32_t rank = tree_[tree_[prefix.node].parent].rank; rank != kNone) {
          label = log_add(label, repeats(beam_[rank], prefix.last) ? beam_[rank].blank : beam_[rank].total);
        }
        label += frame[prefix.last];
      }
      const double blank = prefix.total + blank_score, total = log_add(blank, label);
      if (total > kZero) kept_.push_back({total, blank, label, prefix.node, prefix.last});
    }
    const auto precedes = [&](const Prefix& a, const Prefix& b) {
      return a.total > b.total || (a.total == b.total && tree_[a.node].rank < tree_[b.node].rank);
    };
    if (!std::is_sorted(kept_.begin(), kept_.end(), precedes))
      std::sort(kept_.begin(), kept_.end(), precedes);
  }

  void push(const Offer& offer) {
    offers_.push_back(offer);
    std::push_heap(offers_.begin(), offers_.end());
  }

  void offer(int32_t parent, int32_t place) {
    if (parent == std::ssize(beam_) || place == std::ssize(classes_)) return;
    push({beam_[parent].total + classes_[place].score, parent, classes_[place].id, place});
  }

  // A repeated label follows only the paths that end with a blank, so it has no place in the order.
  void offer_repeats(const FrameReader& frame, double floor) {
    for (int32_t rank = 0; input_.label_loop && rank < std::ssize(beam_); ++rank) {
      const Prefix& parent = beam_[rank];
      const double score = parent.last == kNone ? kZero : parent.blank + frame[parent.last];
      if (score >= floor && score > kZero) push({score, rank, parent.last, kNone});
    }
  }

  // Merges kept_ and the offers into next_.
  void choose() {
    next_.clear();
    for (auto kept = kept_.begin(); std::ssize(next_) < options_.size;) {
      const double old_score = kept == kept_.end() ? kZero : kept->total;
      const double score = larger(old_score, offers_.empty() ? kZero : offers_[0].score);
      if (score == kZero || (!next_.empty() && score < next_[0].total - options_.threshold)) return;
      if (score == old_score) {
        next_.push_back(*kept++);
      } else {
        take_offer();
      }
    }
  }

  void take_offer() {
    std::pop_heap(offers_.begin(), offers_.end());
    const Offer taken = offers_.back();
    offers_.pop_back();
    const Prefix& parent = beam_[taken.parent];
    if (taken.place != kNone) {
      offer(taken.parent, taken.place + 1);
      if (taken.place == 0) offer(taken.parent + 1, 0);
      if (repeats(parent, taken.label)) return;
    }
    int32_t node = tree_.find(parent.node, taken.label);
    if (node == kNone) node = tree_.add(parent.node, taken.label);
    // One that is in the beam has had this share in carry_on.
    if (tree_[node].rank == kNone) next_.push_back({taken.score, kZero, taken.score, node, taken.label});
  }

  DecodeInput input_;
  BeamOptions options_;
  PrefixTree tree_;
  // Scores leave out each frame's highest, so the best falls by log 2 a frame at most and the beam never
  // empties.
  std::vector<Prefix> beam_{{0, 0, kZero, PrefixTree::kRoot, kNone}}, kept_, next_;
  std::vector<ScoredClass> classes_;
  std::vector<Offer> offers_;
};

Decoded refusal(int64_t frame, double top) { return {{}, frame, top < 0}; }

}  // namespace

Decoded decode_greedily(const DecodeInput& input) {
  FrameReader frame(input.emissions);
  Decoded decoded{{Hypothesis{{}, 0}}};
  Hypothesis& path = decoded.hypotheses[0];
  int32_t previous = input.blank;
  for (int64_t t = 0; t < input.emissions.frames; ++t) {
    const double top = frame.read(t);
    if (std::isinf(top)) return refusal(t, top);
    const int32_t best = frame.best_class();
    if (best != input.blank && (best != previous || !input.label_loop)) path.labels.push_back(best);
    previous = best;
    path.score += top;
  }
  return decoded;
}

Decoded decode_with_beam(const DecodeInput& input, const BeamOptions& options) {
  FrameReader frame(input.emissions);
  BeamSearch search(input, options);
  double offset = 0;
  for (int64_t t = 0; t < input.emissions.frames; ++t) {
    if (__atomic_load_n(options.stop, __ATOMIC_RELAXED)) return {};
    const double top = frame.read(t);
    if (std::isinf(top)) return refusal(t, top);
    search.advance(frame);
    offset += top;
  }
  return {search.best(offset)};
}

}  // namespace alignd::cpu
