// The CTC kernels. Each object holds one thread's scratch memory and takes one item at a time.
// A score is -inf where there is no path, and NaN where a class that the target uses holds NaN or +inf.
#pragma once

#include <memory>

#include "common/ctc.h"
#include "common/real_targets.h"

namespace alignd::cpu {

class Viterbi {
 public:
  Viterbi();
  ~Viterbi();
  // The best path's log-score. `out` holds the path if there is one, and is otherwise unspecified.
  double operator()(const Sequence& sequence, const AlignmentOutput& out);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

class ForwardBackward {
 public:
  ForwardBackward();
  ~ForwardBackward();
  // The log of the sum over all paths. Only with `out` does it go back, to write the occupancies.
  double operator()(const Sequence& sequence, const OccupancyOutput* out = nullptr);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

void real_targets(const RealTargets& item, RealPass pass);

class Inspector {
 public:
  Inspector();
  ~Inspector();
  // Writes each frame's log-sum-exp to `norms`, which is unspecified if a frame is invalid.
  Inspection operator()(const Emissions& emissions, double* norms);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace alignd::cpu
