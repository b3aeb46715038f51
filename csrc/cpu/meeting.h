// Edit distance between words that have times, and the best way to deal segments out among streams (ORC).
//
// The searches count *gain*: 2 for a hit, 1 for a substitution, nothing for a word left alone. The distance
// is both lengths less the gain. Gain does not change across words that nothing can be paired with, so only a
// window of each stream needs to be searched.
#pragma once

#include <span>
#include <vector>

#include "common/edit.h"

namespace alignd::cpu::meeting {

struct Interval {
  double start, end;
};

// Two words can be a hit or a substitution only if their intervals overlap by more than a point.
struct Words {
  std::span<const int64_t> symbols;
  std::span<const Interval> times;

  int64_t size() const { return symbols.size(); }
};

// The cells that a search computes, and the bytes that it keeps to trace its way back.
struct Work {
  double cells = 0, bytes = 0;
};

Work alignment_work(Words reference, Words hypothesis);
// Appends the edits, with Kaldi's choice among equals, unless `edits` is null. Returns the distance.
int64_t align(Words reference, Words hypothesis, std::vector<Edit>* edits);

Work combination_work(std::span<const Words> segments, std::span<const Words> streams);
// The stream of each segment that makes the streams' distances least in sum. There is at least one stream.
std::vector<int64_t> combine(std::span<const Words> segments, std::span<const Words> streams);

}  // namespace alignd::cpu::meeting
