// Aligns texts as jiwer, Kaldi or sclite would. An object holds one thread's scratch memory.
#pragma once

#include "cpu/edit_distance.h"

namespace alignd::cpu::wer {

// Costs, and the choice among equally cheap alignments when tracing back from the end.
enum class Scoring {
  kJiwer,   // 1 for every error; deletion, substitution, insertion, hit
  kKaldi,   // 1 for every error; insertion, deletion, diagonal
  kSclite,  // 3 for an insertion or deletion and 4 for a substitution; diagonal, insertion, deletion
};

inline int gap_cost(Scoring scoring) { return scoring == Scoring::kSclite ? 3 : 1; }
inline int substitution_cost(Scoring scoring) { return scoring == Scoring::kSclite ? 4 : 1; }

struct Method {
  Unit unit;
  Scoring scoring;
  bool merge_compounds, markup, fragments;
};

// An Edit, and the tokens that it covers on each side.
struct Step {
  int32_t edit, reference_begin, reference_end, hypothesis_begin, hypothesis_end;
};

class Scorer {
 public:
  Scorer();
  ~Scorer();

  // The steps of one cheapest alignment, valid until the next call. Throws std::invalid_argument for markup
  // that is not well formed, or a text that is too long.
  std::span<const Step> align(std::string_view reference, std::string_view hypothesis, const Method& method);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

// Every reference word of a compound is a hit, and so is an optional word that nothing matched.
inline EditCounts count_edits(std::span<const Step> steps) {
  EditCounts counts{};
  for (const Step& step : steps) counts[step.edit] += std::max(1, step.reference_end - step.reference_begin);
  return counts;
}

}  // namespace alignd::cpu::wer
