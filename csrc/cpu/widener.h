// Gives the kernels one type of integer to read.
#pragma once

#include <algorithm>
#include <span>

#include "common/integers.h"
#include "cpu/buffer.h"

namespace alignd::cpu {

class Widener {
 public:
  // The values as contiguous int64, until the next call. A row that comes again is not copied again.
  std::span<const int64_t> operator()(const IntegerRow& row) {
    const size_t length = row.length;
    if (row.wide && row.stride == 1) return {static_cast<const int64_t*>(row.data), length};
    if (row.data != held_.data || row.length != held_.length) {
      held_ = row;
      int64_t* values = values_.reserve(length);
      if (row.stride == 1) {
        std::copy_n(static_cast<const int32_t*>(row.data), length, values);
      } else {
        for (size_t i = 0; i < length; ++i) values[i] = row[i];
      }
    }
    return {values_.data(), length};
  }

 private:
  IntegerRow held_{};  // all rows come from one tensor
  Buffer<int64_t> values_;
};

}  // namespace alignd::cpu
