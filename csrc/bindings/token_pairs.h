// The checked arguments of the edit distance ops, for either back end. Only lengths are read; the rest is
// on the device of the op's first argument.
#pragma once

#include "bindings/tensors.h"
#include "common/edit.h"
#include "common/edit_rows.h"

namespace alignd::bindings {

// An integer tensor with up to two axes, as a row for each sequence. With fewer axes a row is one value.
// Where there is only one row, it is every sequence's.
class PlacedRows {
 public:
  PlacedRows(const Tensor& given, const Tensor& place) : tensor_(given) {
    const bool wide = given.scalar_type() == ScalarType::Long;
    const ScalarType type = wide ? ScalarType::Long : ScalarType::Int;
    if (given.scalar_type() != type || !(given.device() == place.device()))
      tensor_ = allocate(place, [&] { return torch::stable::to(given, type, std::nullopt, place.device()); });
    const void* data = tensor_.data_ptr();
    const int64_t axes = tensor_.dim();
    rows_.first = {data, axes == 2 ? tensor_.size(1) : 1, axes == 2 ? tensor_.stride(1) : 1, wide};
    rows_.row_bytes =
        data && axes > 0 && tensor_.size(0) > 1 ? tensor_.stride(0) * tensor_.element_size() : 0;
  }

  const IntegerRows& rows() const { return rows_; }

 private:
  Tensor tensor_;
  IntegerRows rows_;
};

// A padded batch of tokens.
class PaddedTokens {
 public:
  PaddedTokens(const Tensor& padded, const char* name, const Tensor& lengths, const char* lengths_name,
               const Tensor& place)
      : lengths_(read(padded, name, lengths, lengths_name)), tokens_(padded, place) {}

  int64_t size() const { return lengths_.size(); }
  int64_t width() const { return rows().first.length; }
  const int64_t* lengths() const { return lengths_.data(); }
  const IntegerRows& rows() const { return tokens_.rows(); }
  IntegerRow operator[](int64_t i) const { return rows().row(i, lengths_[i]); }

 private:
  static std::vector<int64_t> read(const Tensor& padded, const char* name, const Tensor& lengths,
                                   const char* lengths_name) {
    require_axes(require_integers(padded, name), name, 2, "(batch, tokens)");
    const int64_t width = padded.size(1);
    require(width <= kLongestEditInput, name, " is ", width, " tokens wide; the most is ", kLongestEditInput);
    return read_lengths(lengths, lengths_name, padded.size(0), width);
  }

  std::vector<int64_t> lengths_;
  PlacedRows tokens_;
};

struct TokenPairs {
  TokenPairs(const Tensor& left, const Tensor& a_len, const Tensor& right, const Tensor& b_len)
      : a(left, "a", a_len, "a_len", left), b(right, "b", b_len, "b_len", left) {
    require(a.size() == b.size(), "a has ", a.size(), " sequences, but b has ", b.size());
  }

  int64_t size() const { return a.size(); }

  PaddedTokens a, b;
};

// `a` has one symbol for each sequence or, with `candidates`, a row of them.
class StepArguments {
 public:
  StepArguments(const Tensor& last_row, const Tensor& a, bool candidates, const Tensor& a_n,
                const Tensor& a_ended, const Tensor& b, const Tensor& b_len)
      : b_(b, "b", b_len, "b_len", last_row),
        last_(checked_rows(last_row), last_row),
        symbols_(checked_symbols(require_integers(a, "a"), candidates), last_row),
        counts_(one_or_each(require_integers(a_n, "a_n"), "a_n"), last_row),
        ended_(one_or_each(checked_flags(a_ended), "a_ended"), last_row) {}

  // Its lengths are in host memory.
  Steps steps() const {
    return {last_.rows(), symbols_.rows(), counts_.rows(), ended_.rows(), b_.rows(), b_.lengths(), b_.size()};
  }

 private:
  const Tensor& checked_rows(const Tensor& rows) const {
    require_axes(require_integers(rows, "last_row"), "last_row", 2, "(batch, tokens + 1)");
    require(rows.size(0) == b_.size() && rows.size(1) == b_.width() + 1, "last_row has the shape (",
            rows.size(0), ", ", rows.size(1), "), but b of the shape (", b_.size(), ", ", b_.width(),
            ") needs (", b_.size(), ", ", b_.width() + 1, ")");
    return rows;
  }

  const Tensor& checked_symbols(const Tensor& a, bool candidates) const {
    require_axes(a, "a", candidates ? 2 : 1,
                 candidates ? "(batch, candidates) or (1, candidates)" : "(batch,)");
    require(a.size(0) == b_.size() || (candidates && a.size(0) == 1), "a has ", a.size(0),
            " sequences, but b has ", b_.size());
    return a;
  }

  static const Tensor& checked_flags(const Tensor& flags) {
    return flags.scalar_type() == ScalarType::Bool ? flags : require_integers(flags, "a_ended, unless bool,");
  }

  const Tensor& one_or_each(const Tensor& values, const char* name) const {
    require(values.dim() == 0 || (values.dim() == 1 && values.size(0) == b_.size()), name,
            " must be a scalar or hold a value for each of the ", b_.size(), " sequences, but has ",
            values.numel(), " values on ", values.dim(), " axes");
    return values;
  }

  PaddedTokens b_;
  PlacedRows last_, symbols_, counts_, ended_;
};

inline Reduction read_reduction(bool optimal_completion, std::optional<int64_t> blank) {
  return {optimal_completion, blank.has_value(), blank.value_or(0)};
}

}  // namespace alignd::bindings
