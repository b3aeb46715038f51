// Finds the runs of adjacent words that, written together, spell one word of the other text.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/words.h"

namespace alignd::cpu::wer {

// The `length` words up to `end` spell `symbol`.
struct Run {
  int32_t symbol, end, length;
};

class CompoundFinder {
 public:
  static constexpr int kLongestRun = 64;

  // `symbols` holds at least the words of `other`, and `other_numbers` are their numbers in it. The runs come
  // in order of their ends.
  void find(const Words& words, std::span<const int32_t> other_numbers, const Interner<Word>& symbols,
            std::vector<Run>& runs) {
    in_other_.assign(symbols.size() + 1, false);
    has_size_.clear();
    for (const int32_t number : other_numbers) {
      in_other_[number] = true;
      has_size_.resize(std::max<size_t>(has_size_.size(), symbols[number].size + 1));
      has_size_[symbols[number].size] = true;
    }
    join(words);
    for (int32_t end = 2; end <= int32_t(words.size()); ++end) {
      for (int32_t length = 2; length <= std::min(end, kLongestRun); ++length) {
        const uint8_t* data = &joined_[starts_[end - length]];
        const uint32_t size = starts_[end] - starts_[end - length];
        if (size >= has_size_.size()) break;
        if (!has_size_[size]) continue;
        const int32_t symbol = symbols.find({leading_bytes(data, size), data, size});
        if (in_other_[symbol]) runs.push_back({symbol, end, length});
      }
    }
  }

 private:
  void join(const Words& words) {
    joined_.clear();
    starts_.assign(1, 0);
    for (size_t i = 0; i < words.size(); ++i) {
      joined_.insert(joined_.end(), words[i].data, words[i].data + words[i].size);
      starts_.push_back(joined_.size());
    }
    joined_.resize(joined_.size() + 8);  // a word is read eight bytes at a time
  }

  std::vector<uint8_t> joined_;  // the words with nothing between them
  std::vector<uint32_t> starts_;
  std::vector<uint8_t> in_other_, has_size_;
};

}  // namespace alignd::cpu::wer
