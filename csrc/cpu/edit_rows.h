// Rows of edit distances. An object holds one thread's scratch memory for one batch, and takes one sequence
// at a time. A row's cells past the end of b repeat the last one.
#pragma once

#include "common/edit_rows.h"
#include "cpu/interner.h"
#include "cpu/last_column.h"
#include "cpu/widener.h"

namespace alignd::cpu {

class EditRows {
 public:
  // The distances between `a` and each prefix of `b`.
  void whole(const IntegerRow& a, const IntegerRow& b, std::span<int32_t> row);

  // Takes the one candidate of sequence `i`.
  void step(const Steps& steps, int64_t i, std::span<int32_t> row);

  // Gives a result for each candidate of sequence `i`.
  void reduce(const Steps& steps, const Reduction& reduction, int64_t i, std::span<int32_t> results);

 private:
  Widener a_, b_, last_;
  LastColumn column_;
  Buffer<int64_t> savers_;
  Interner<int64_t> many_savers_;
};

}  // namespace alignd::cpu
