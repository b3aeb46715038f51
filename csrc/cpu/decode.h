// CTC decoding: the label sequences that the emissions make likeliest, with no target.
#pragma once

#include <vector>

#include "common/emissions.h"

namespace alignd::cpu {

struct DecodeInput {
  Emissions emissions;
  int32_t blank;
  bool label_loop;
};

struct BeamOptions {
  int64_t size;         // how many prefixes are kept after each frame
  int64_t nbest;        // how many of the last are returned
  double threshold;     // a prefix further than this below the best is dropped
  const uint8_t* stop;  // once another thread sets it, the search gives up with no hypotheses
};

struct Hypothesis {
  std::vector<int32_t> labels;
  double score;
};

struct Decoded {
  std::vector<Hypothesis> hypotheses;  // the best first
  int64_t bad_frame = -1;              // the first with NaN or +inf, or with only -inf; then there are none
  bool bad_frame_is_empty = false;     // it has only -inf
};

// The labels and the log-score of the path that takes each frame's best class, the lowest among equals.
Decoded decode_greedily(const DecodeInput& input);

// A score is the log of the sum over those of the labels' paths that stayed in the beam.
Decoded decode_with_beam(const DecodeInput& input, const BeamOptions& options);

}  // namespace alignd::cpu
