// A stable sort of one list after another.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "cpu/buffer.h"

namespace alignd::cpu {

// A whole number in the same order as the values, with NaN the highest and the two zeros equal.
inline int64_t sort_key(int64_t value) { return value; }
inline int64_t sort_key(double value) {
  const int64_t magnitude = std::bit_cast<int64_t>(std::abs(value));
  return std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude;
}

class ListSorter {
 public:
  // Fills order[begin..end) with the numbers from `begin`, by their values.
  template <class T>
  void run(const T* values, int32_t begin, int32_t end, bool descending, int32_t* order) {
    const int64_t size = end - begin;
    Item* items = items_.reserve(2 * size);
    for (int32_t i = 0; i < size; ++i)
      items[i] = {sort_key(values[begin + i]) ^ -int64_t{descending}, begin + i};
    items = merge_sort(items, items + size, size);
    for (int32_t i = 0; i < size; ++i) order[begin + i] = items[i].place;
  }

 private:
  struct Item {
    int64_t key;
    int32_t place;
  };
  static constexpr int64_t kRun = 16;

  // No branch depends on a key. Returns whichever of the two lists has the result.
  static Item* merge_sort(Item* from, Item* to, int64_t size) {
    for (int64_t first = 0; first < size; first += kRun) {
      const int64_t end = std::min(first + kRun, size);
      for (int64_t i = first; i < end; ++i) {
        int64_t rank = first;
        for (int64_t j = first; j < end; ++j)
          rank += (from[j].key < from[i].key) | ((from[j].key == from[i].key) & (j < i));
        to[rank] = from[i];
      }
    }
    for (int64_t run = kRun; run < size; run *= 2) {
      std::swap(from, to);
      for (int64_t first = 0; first < size; first += 2 * run) {
        const Item *a = from + first, *middle = from + std::min(first + run, size);
        const Item *b = middle, *end = from + std::min(first + 2 * run, size);
        Item* out = to + first;
        while (a < middle && b < end) {
          const bool later = b->key < a->key;
          *out++ = *(later ? b : a);
          a += !later, b += later;
        }
        std::copy(b, end, std::copy(a, middle, out));
      }
    }
    return to;
  }

  Buffer<Item> items_;
};

}  // namespace alignd::cpu
