// Times the phones of a sequence of words whose rough places are known.
//
// A phone has three states in a row, each of which repeats; the middle one can be skipped at a cost. A word
// is one of its pronunciations, and lies within its own frames. Before and after each word there may be a
// pause, which is one repeating state, at a cost. A path covers every frame.
//
// The best path chooses the pronunciations. Each boundary is then its mean time over all paths through those
// pronunciations whose phones keep within `reach` frames of the best path's, a path's weight being
// exp(scale x its score).
#pragma once

#include <array>

#include "cpu/word_graph.h"

namespace alignd::cpu {

struct LatticeWord {
  int32_t begin, end;  // frames
  int32_t pronunciations;
};

using PhoneStates = std::array<int32_t, 3>;  // classes

struct PhoneLattice {
  std::span<const LatticeWord> words;
  std::span<const int32_t> lengths;  // of the words' pronunciations, in phones
  const float* costs;                // of the same
  std::span<const PhoneStates> phones;
  int32_t pause;  // class
  float pause_cost, skip_cost, scale;
  int32_t reach;
};

struct PhonePath {
  double score;                  // of the best path; -inf if there is none
  std::vector<int32_t> choices;  // for each word, which of its pronunciations
  std::vector<int32_t> spans;    // for each of their phones: its first frame and the one after its last
  std::vector<float> scores;     // for each phone, its share of `score`
  std::vector<double> means;     // for each phone: the mean of its start and of its end, in frames
};

PhonePath time_phones(const PhoneLattice& lattice, FrameScores scores);

}  // namespace alignd::cpu
