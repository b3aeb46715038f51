// Views of int32 or int64 values, with any strides.
#pragma once

#include "common/numeric.h"

namespace alignd {

ALIGND_INLINE int32_t saturate(int64_t value) {
  return int32_t(larger<int64_t>(INT32_MIN, smaller<int64_t>(INT32_MAX, value)));
}

struct IntegerRow {
  const void* data;
  int64_t length;
  int64_t stride;  // in elements
  bool wide;       // int64 rather than int32

  ALIGND_INLINE int64_t operator[](int64_t i) const {
    return wide ? static_cast<const int64_t*>(data)[i * stride]
                : static_cast<const int32_t*>(data)[i * stride];
  }
};

// A row for each sequence of a batch.
struct IntegerRows {
  IntegerRow first;
  int64_t row_bytes;  // 0 if the sequences share one row

  ALIGND_INLINE IntegerRow row(int64_t i, int64_t length) const {
    return {static_cast<const char*>(first.data) + i * row_bytes, length, first.stride, first.wide};
  }
  ALIGND_INLINE IntegerRow row(int64_t i) const { return row(i, first.length); }
};

}  // namespace alignd
