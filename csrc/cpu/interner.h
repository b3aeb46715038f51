// Numbers distinct symbols 0, 1, 2, ... in order of first appearance.
#pragma once

#include <algorithm>
#include <bit>
#include <random>

#include "cpu/buffer.h"

namespace alignd::cpu {

// Drawn once per process, so that no input can be made to collide. Results never depend on it.
inline const uint64_t kHashSeed = (uint64_t{std::random_device{}()} << 32 | std::random_device{}()) | 1;

inline uint64_t mix(uint64_t value) {
  const __uint128_t product = __uint128_t(value ^ kHashSeed) * 0x9e3779b97f4a7c15u;
  return uint64_t(product) ^ uint64_t(product >> 64);
}

inline uint64_t hash_of(int64_t symbol) { return symbol; }

// A Symbol has == and hash_of().
template <class Symbol>
class Interner {
 public:
  // Forgets all symbols, and makes room for `most` new ones.
  void reset(int64_t most) {
    const int64_t size = std::bit_ceil(uint64_t(most < 4096 ? 4 * most + 4 : 2 * most));
    std::fill_n(table_.reserve(size), size, -1);
    symbols_.reserve(most);
    mask_ = size - 1;
    size_ = 0;
  }

  int32_t add(const Symbol& symbol) {
    int32_t& number = entry(symbol);
    if (number < 0) {
      symbols_[size_] = symbol;
      number = size_++;
    }
    return number;
  }

  // Every symbol that was never added gets the number size().
  int32_t find(const Symbol& symbol) const {
    const int32_t number = entry(symbol);
    return number < 0 ? size_ : number;
  }

  int32_t size() const { return size_; }
  const Symbol& operator[](int64_t number) const { return symbols_[number]; }

 private:
  int32_t& entry(const Symbol& symbol) const {
    uint64_t at = mix(hash_of(symbol)) & mask_;
    while (table_[at] >= 0 && !(symbols_[table_[at]] == symbol)) at = (at + 1) & mask_;
    return table_[at];
  }

  Buffer<int32_t> table_;
  Buffer<Symbol> symbols_;
  uint64_t mask_ = 0;
  int32_t size_ = 0;
};

}  // namespace alignd::cpu
