// Two padded batches of tokens as checked pairs in host memory.
#pragma once

#include "bindings/tensors.h"
#include "common/edit.h"

namespace alignd::bindings {

class TokenPairs {
 public:
  TokenPairs(const Tensor& a, const Tensor& a_len, const Tensor& b, const Tensor& b_len)
      : a_(a, "a", a_len, "a_len"), b_(b, "b", b_len, "b_len") {
    require(a.size(0) == b.size(0), "a has ", a.size(0), " sequences, but b has ", b.size(0));
  }

  int64_t size() const { return a_.lengths.size(); }
  std::span<const int64_t> a(int64_t i) const { return a_.row(i); }
  std::span<const int64_t> b(int64_t i) const { return b_.row(i); }

 private:
  struct Side {
    Side(const Tensor& padded, const char* name, const Tensor& given_lengths, const char* lengths_name)
        : integers(padded, name), tokens(integers.values()) {
      require_axes(padded, name, 2, "(batch, tokens)");
      width = padded.size(1);
      require(width <= kLongestEditInput, name, " is ", width, " tokens wide; the most is ",
              kLongestEditInput);
      lengths = read_lengths(given_lengths, lengths_name, padded.size(0), width);
    }

    std::span<const int64_t> row(int64_t i) const { return tokens.subspan(i * width, lengths[i]); }

    Integers integers;
    std::span<const int64_t> tokens;
    int64_t width;
    std::vector<int64_t> lengths;
  };

  Side a_, b_;
};

}  // namespace alignd::bindings
