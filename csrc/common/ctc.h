// The CTC lattice, its recurrence and its tie rule.
//
// A target y of L labels has 2L + 1 states. They are kept as L + 1 *positions*: position j holds the blank
// before label j (state 2j) and label j itself (state 2j + 1); position L has only its blank. With + and *
// from a semiring, and e the frame's emissions:
//
//   blank'[j] = (label[j-1] + blank[j]) * e[blank]
//   label'[j] = (label[j-1] + blank[j] + label[j]) * e[y[j]]
//
// With label_loop, label'[j] leaves out label[j-1] where y[j] = y[j-1]. Without it, label'[j] always leaves
// out label[j]. Before the first frame blank[0] is one and all else zero. The result is blank[L] after one
// more frame in which only the blank can be emitted, at no cost.
#pragma once

#include "common/emissions.h"
#include "common/semiring.h"

namespace alignd {

// One utterance. The labels are valid classes other than the blank.
struct Sequence {
  Emissions emissions;
  const int32_t* labels;
  int64_t length;
  int32_t blank;
  bool label_loop;
  // If set, these say which neighbours are equal, and the labels only say where a position's scores are.
  const int32_t* kinds = nullptr;

  ALIGND_INLINE bool repeats(int64_t j) const {
    const int32_t* names = kinds ? kinds : labels;
    return j > 0 && j < length && names[j] == names[j - 1];
  }
  ALIGND_INLINE int32_t class_of(int64_t state) const { return state & 1 ? labels[state >> 1] : blank; }
};

// One frame at one position, or at one vector of positions. `before` is label[j-1].
template <bool Loop, class S, class Mask>
ALIGND_INLINE void ctc_step(S& blank, S& label, S before, Mask repeats, S blank_emission, S label_emission) {
  const S entering = plus(before, blank);
  if constexpr (Loop) {
    label = times(plus(choose(repeats, blank, entering), label), label_emission);
  } else {
    label = times(entering, label_emission);
  }
  blank = times(entering, blank_emission);
}

// The same step from the other end. On entry the states hold the sums over all later frames; on return they
// include this frame too. from_above() is given what this position offers to label[j-1], and returns the
// offer of position j+1.
template <bool Loop, class S, class Mask, class FromAbove>
ALIGND_INLINE void ctc_step_back(S& blank, S& label, Mask repeats, S blank_emission, S label_emission,
                                 FromAbove from_above) {
  const S via_blank = times(blank, blank_emission), via_label = times(label, label_emission);
  blank = plus(via_blank, via_label);
  if constexpr (Loop) {
    label = plus(via_label, from_above(choose(repeats, via_blank, blank)));
  } else {
    label = from_above(blank);
  }
}

// How many states the best path moved up to reach a position's blank (0 or 1) and its label (0 to 2), given
// the scores of the frame before. Among equals the lowest state wins, so labels come late.
template <class V>
struct Moves {
  BitsOf<V> blank;
  BitsOf<V> label;
};

template <bool Loop, class V, class Mask>
ALIGND_INLINE Moves<V> best_moves(V blank, V label, V before, Mask repeats) {
  const BitsOf<V> none{}, one = none + 1;
  const BitsOf<V> to_blank = before >= blank ? one : none;
  if constexpr (Loop) {
    const V entering = repeats ? blank : larger(before, blank);
    return {to_blank, entering >= label ? (repeats ? one : one + to_blank) : none};
  } else {
    return {to_blank, one + to_blank};
  }
}

// Where an alignment goes. Any pointer but `path` may be null.
struct AlignmentOutput {
  int32_t* path;        // [frames] the class of each frame
  void* frame_scores;   // [frames] that class's emission, in the emissions' own type
  int64_t* spans;       // [length][2] each label's first frame and the frame after its last
  double* confidences;  // [length] each label's mean softmax probability; needs `spans` and `norms`
  const double* norms;  // [frames] input: each frame's log-sum-exp
};

}  // namespace alignd
