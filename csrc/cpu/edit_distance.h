// The edit distance kernels. An object holds one thread's scratch memory and takes one pair at a time.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "common/edit.h"

namespace alignd::cpu {

// The number of each Edit.
using EditCounts = std::array<int64_t, 4>;
using Tokens = std::span<const int64_t>;

enum class Unit { kWord, kChar };

class EditDistance {
 public:
  EditDistance();
  ~EditDistance();

  int64_t distance(Tokens a, Tokens b);

  // One cheapest alignment, with jiwer's choice among equals. It is appended to `edits` unless that is null.
  EditCounts align(Tokens reference, Tokens hypothesis, std::vector<Edit>* edits);
  EditCounts align(std::string_view reference, std::string_view hypothesis, Unit unit,
                   std::vector<Edit>* edits);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace alignd::cpu
