// Gives a kernel the one type of integer that it reads, without converting a whole batch first.
#pragma once

#include <span>

#include "common/integers.h"
#include "cpu/buffer.h"

namespace alignd::cpu {

// For the rows of one tensor. Values that T cannot hold stop at its ends.
template <class T>
class RowReader {
 public:
  // The values are contiguous, and last until the next call. A row that comes again is not copied again.
  std::span<const T> operator()(const IntegerRow row) {
    const size_t length = row.length;
    if (row.wide == (sizeof(T) == 8) && row.stride == 1) return {static_cast<const T*>(row.data), length};
    if (row.data != held_.data || row.length != held_.length) {
      held_ = row;
      T* values = values_.reserve(length);
      for (size_t i = 0; i < length; ++i) values[i] = sizeof(T) == 8 ? row[i] : saturate(row[i]);
    }
    return {values_.data(), length};
  }

 private:
  IntegerRow held_{};
  Buffer<T> values_;
};

}  // namespace alignd::cpu
