// Splits UTF-8 text at white space: the characters at which Python's str.split() does. Any bytes are safe.
#pragma once

#include <bit>
#include <span>
#include <string_view>

#include "cpu/buffer.h"
#include "cpu/interner.h"
#include "cpu/simd.h"

namespace alignd::cpu {

struct Word {
  uint64_t head;  // the first eight bytes, filled up with zeros
  const uint8_t* data;
  uint32_t size;

  bool operator==(const Word& other) const {
    return head == other.head && size == other.size &&
           (size <= 8 || std::memcmp(data + 8, other.data + 8, size - 8) == 0);
  }
};

// Up to eight bytes as a number. All eight must be readable.
ALIGND_INLINE uint64_t leading_bytes(const uint8_t* data, uint32_t size) {
  static_assert(std::endian::native == std::endian::little);
  return load<uint64_t>(data) & ~uint64_t{0} >> (64 - 8 * std::min(size, 8u));
}

inline uint64_t hash_of(const Word& word) {
  uint64_t hash = word.head;
  for (uint32_t at = 8; at < word.size; at += 8)
    hash = mix(hash) + leading_bytes(word.data + at, word.size - at);
  return hash;
}

class Words {
 public:
  void split(std::string_view text) {
    const int64_t size = text.size();
    uint8_t* bytes = bytes_.reserve(size + kPadding);
    std::copy_n(text.data(), size, reinterpret_cast<char*>(bytes));
    std::memset(bytes + size, ' ', kPadding);
    uint32_t* edge = edges_.reserve(size + 2);
    uint64_t space_before = 1;
    for (int64_t at = 0; at <= size; at += kBlock) {
      const uint64_t spaces = space_mask(bytes + at);
      for (uint64_t edges = spaces ^ (spaces << 1 | space_before); edges; edges &= edges - 1) {
        *edge++ = uint32_t(at + std::countr_zero(edges));
      }
      space_before = spaces >> 63;
    }
    size_ = (edge - edges_.data()) / 2;
  }

  size_t size() const { return size_; }

  ALIGND_INLINE Word operator[](int64_t i) const {
    const uint8_t* data = &bytes_[edges_[2 * i]];
    const uint32_t size = edges_[2 * i + 1] - edges_[2 * i];
    return {leading_bytes(data, size), data, size};
  }

  // The words' code points, with one space between words. Each is named by its bytes, not decoded.
  std::span<const int64_t> characters() {
    int64_t* out = characters_.reserve(size_ ? edges_[2 * size_ - 1] : 0);
    for (int64_t i = 0; i < size_; ++i) {
      if (i > 0) *out++ = ' ';
      for (uint32_t first = edges_[2 * i], at = first; at < edges_[2 * i + 1]; ++at) {
        if (at > first && (bytes_[at] & 0xc0) == 0x80) {
          out[-1] = uint32_t(out[-1] << 8 | bytes_[at]);
        } else {
          *out++ = bytes_[at];
        }
      }
    }
    return {characters_.data(), out};
  }

 private:
  static constexpr int kBlock = 64;
  // The last block may start at the text's end, and a word's head is read eight bytes at a time.
  static constexpr int kPadding = kBlock + 8;

  template <class Test>
  static ALIGND_INLINE uint64_t block_mask(const uint8_t* block, Test test) {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int i = 0; i < kBlock; i += 16) mask |= byte_mask(test(load<Bytes>(block + i))) << i;
    return mask;
  }

  // Wide spaces are first overwritten with plain ones, which may reach into the next block.
  static ALIGND_INLINE uint64_t space_mask(uint8_t* block) {
    if (block_mask(block, [](Bytes b) { return b < 0; })) {
      const auto may_lead = [](Bytes b) {
        return (b == int8_t(0xc2)) | ((b > int8_t(0xe0)) & (b < int8_t(0xe4)));
      };
      for (uint64_t leads = block_mask(block, may_lead); leads; leads &= leads - 1) {
        uint8_t* lead = block + std::countr_zero(leads);
        std::memset(lead, ' ', wide_space_size(lead));
      }
    }
    return block_mask(block, [](Bytes b) { return ((b > 8) & (b < 14)) | ((b > 27) & (b < 33)); });
  }

  static int wide_space_size(const uint8_t* p) {
    if (p[0] == 0xc2) return p[1] == 0x85 || p[1] == 0xa0 ? 2 : 0;
    if ((p[1] & 0xc0) != 0x80 || (p[2] & 0xc0) != 0x80) return 0;
    const int c = (p[0] & 0xf) << 12 | (p[1] & 0x3f) << 6 | (p[2] & 0x3f);
    const bool space = c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 ||
                       c == 0x202f || c == 0x205f || c == 0x3000;
    return space ? 3 : 0;
  }

  Buffer<uint8_t> bytes_;   // a copy of the text, followed by spaces
  Buffer<uint32_t> edges_;  // each word's first byte and the byte after its last
  Buffer<int64_t> characters_;
  int64_t size_ = 0;
};

}  // namespace alignd::cpu
