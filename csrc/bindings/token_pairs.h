// Two padded batches of tokens as checked pairs in host memory.
#pragma once

#include "bindings/tensors.h"
#include "common/edit.h"

namespace alignd::bindings {

// The checked lengths of both sides of each pair. The tokens are not read.
struct PairLengths {
  PairLengths(const Tensor& a, const Tensor& a_len, const Tensor& b, const Tensor& b_len)
      : of_a(read(a, "a", a_len, "a_len")), of_b(read(b, "b", b_len, "b_len")) {
    require(a.size(0) == b.size(0), "a has ", a.size(0), " sequences, but b has ", b.size(0));
  }

  std::vector<int64_t> of_a, of_b;

 private:
  static std::vector<int64_t> read(const Tensor& padded, const char* name, const Tensor& lengths,
                                   const char* lengths_name) {
    require_axes(require_integers(padded, name), name, 2, "(batch, tokens)");
    const int64_t width = padded.size(1);
    require(width <= kLongestEditInput, name, " is ", width, " tokens wide; the most is ", kLongestEditInput);
    return read_lengths(lengths, lengths_name, padded.size(0), width);
  }
};

class TokenPairs {
 public:
  TokenPairs(const Tensor& a, const Tensor& a_len, const Tensor& b, const Tensor& b_len)
      : lengths_(a, a_len, b, b_len), a_(a, "a"), b_(b, "b") {}

  int64_t size() const { return lengths_.of_a.size(); }
  std::span<const int64_t> a(int64_t i) const { return a_.row(i, lengths_.of_a[i]); }
  std::span<const int64_t> b(int64_t i) const { return b_.row(i, lengths_.of_b[i]); }

 private:
  struct Side {
    Side(const Tensor& padded, const char* name)
        : integers(padded, name), tokens(integers.values()), width(padded.size(1)) {}

    std::span<const int64_t> row(int64_t i, int64_t length) const {
      return tokens.subspan(i * width, length);
    }

    Integers integers;
    std::span<const int64_t> tokens;
    int64_t width;
  };

  PairLengths lengths_;
  Side a_, b_;
};

}  // namespace alignd::bindings
