// The edit distance kernels. An object holds one thread's scratch memory for one batch, and takes one pair at
// a time.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "common/edit.h"
#include "common/integers.h"

namespace alignd::cpu {

// The number of each Edit.
using EditCounts = std::array<int64_t, 4>;

enum class Unit { kWord, kChar };

class EditDistance {
 public:
  EditDistance();
  ~EditDistance();

  int64_t distance(const IntegerRow& a, const IntegerRow& b);

  // One cheapest alignment, with jiwer's choice among equals. It is appended to `edits` unless that is null.
  EditCounts align(const IntegerRow& reference, const IntegerRow& hypothesis, std::vector<Edit>* edits);
  EditCounts align(std::string_view reference, std::string_view hypothesis, Unit unit,
                   std::vector<Edit>* edits);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace alignd::cpu
