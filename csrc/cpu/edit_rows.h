// Rows of edit distances. An object holds one thread's scratch memory for one batch, and takes one sequence
// at a time. A row's cells past the end of b repeat the last one.
#pragma once

#include "common/edit_rows.h"
#include "cpu/interner.h"
#include "cpu/last_column.h"
#include "cpu/row_reader.h"

namespace alignd::cpu {

class EditRows {
 public:
  // The distances between `a` and each prefix of `b`.
  void whole(const IntegerRow& a, const IntegerRow& b, std::span<int32_t> row);

  // Takes the one candidate of sequence `i`.
  void step(const Steps& steps, int64_t i, std::span<int32_t> row);

  // Gives a result for each candidate of sequence `i`.
  void reduce(const Steps& steps, Reduction reduction, int64_t i, std::span<int32_t> results);

 private:
  template <class Symbol>
  struct Readers {
    RowReader<Symbol> a, b;
  };

  // Calls use(candidates, b) with spans of int32 if both are, or else of int64.
  template <class Use>
  void with_symbols(const Steps& steps, int64_t i, Use use) {
    const IntegerRow a = steps.symbols.row(i), b = steps.b.row(i, steps.b_lengths[i]);
    a.wide || b.wide ? use(wide_.a(a), wide_.b(b)) : use(narrow_.a(a), narrow_.b(b));
  }

  Readers<int32_t> narrow_;
  Readers<int64_t> wide_;
  RowReader<int32_t> last_;
  LastColumn column_;
  Buffer<int64_t> savers_;
  Interner<int64_t> saver_set_;
};

}  // namespace alignd::cpu
