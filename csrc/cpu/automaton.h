// The kernels for any automaton. Each object holds one thread's scratch memory and takes one item at a time;
// an automaton must not change between items. A score is -inf where there is no path, and NaN where a class
// that an edge emits holds NaN or +inf.
#pragma once

#include <memory>

#include "common/automaton.h"

namespace alignd::cpu {

class AutomatonViterbi {
 public:
  AutomatonViterbi();
  ~AutomatonViterbi();
  // The best path's log-score.
  double operator()(const Walk& walk, const PathOutput& out);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

class BaumWelch {
 public:
  BaumWelch();
  ~BaumWelch();
  // The log of the sum over all paths. Only with `out` does it go back, to write the occupancies or their
  // `logs`.
  double operator()(const Walk& walk, const OccupancyOutput* out = nullptr, bool logs = false);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace alignd::cpu
