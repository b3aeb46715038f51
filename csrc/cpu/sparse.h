// A sparse matrix times a vector, in either semiring, with SIMD across the matrix's rows.
//
// Each *block* of one vector's rows is a list of *slots*, with at most one entry per lane. Speech automata
// mostly link states at a fixed distance, so the entries of one diagonal make a slot that needs only a plain
// load. The others are gathered.
#pragma once

#include <vector>

#include "common/automaton.h"
#include "cpu/parts.h"

namespace alignd::cpu {

struct Entry {
  int32_t row;
  int32_t column;
  double weight;  // a log-score
};

template <template <class> class Ring, class Real>
class SparseMatrix {
  using V = Vector<Real>;
  using S = Ring<V>;
  static constexpr int W = kLanes<Real>;
  // A gathered slot costs about four plain ones.
  static constexpr int kShortestDiagonal = std::max(2, W / 4);

 public:
  // The numbers of rows and columns are multiples of W.
  void assign(std::span<const Entry> entries, int64_t rows, int64_t columns) {
    by_block_.assign(entries, rows / W, [](const Entry& entry) { return entry.row / W; });
    diagonals_.assign(columns + W, {});
    blocks_.clear(), places_.clear(), weights_.clear();
    for (int64_t block = 0; block < by_block_.size(); ++block) add_block(by_block_[block]);
  }

  // Calls finish(i, sums) for the rows from i, a vector at a time. `in` is readable a vector beyond both
  // ends.
  template <class Finish>
  ALIGND_INLINE void multiply(const Parts<Ring, Real> in, Finish finish) const {
    const int32_t* place = places_.data();
    const S* weight = weights_.data();
    int64_t i = 0;
    for (const Block block : blocks_) {
      S sum = times(in.template get<V>(*place++), *weight++);
      for (int n = block.plain - 1; n > 0; --n)
        sum = plus(sum, times(in.template get<V>(*place++), *weight++));
      for (int n = block.gathered; n > 0; --n, place += W)
        sum = plus(sum, times(in.template gather<V>(place), *weight++));
      finish(i, sum);
      i += W;
    }
  }

 private:
  struct Block {
    int32_t plain;  // at least one
    int32_t gathered;
  };
  struct Diagonal {
    int32_t entries = 0;
    int32_t slot = -1;
  };

  void add_block(std::span<const Entry> entries) {
    constexpr Real kAbsent = -kInfinity<Real>;
    const auto first_column = [](const Entry& entry) { return entry.column - entry.row % W; };
    const auto diagonal = [&](const Entry& entry) -> Diagonal& {
      return diagonals_[first_column(entry) + W];
    };
    scores_.clear(), others_.clear();
    const auto add_slot = [&] { return scores_.resize(scores_.size() + W, kAbsent), scores_.size() / W - 1; };

    for (const Entry& entry : entries) ++diagonal(entry).entries;
    for (const Entry& entry : entries) {
      Diagonal& own = diagonal(entry);
      if (own.slot < 0 && own.entries >= kShortestDiagonal)
        own.slot = add_slot(), places_.push_back(first_column(entry));
      Real* score = own.slot < 0 ? nullptr : &scores_[own.slot * W + entry.row % W];
      if (score && *score == kAbsent) {
        *score = entry.weight;
      } else {
        others_.push_back(entry);
      }
    }
    for (const Entry& entry : entries) diagonal(entry) = {};
    if (scores_.empty()) add_slot(), places_.push_back(0);

    Block block{int32_t(scores_.size() / W), 0};
    const int64_t first_place = places_.size();
    int32_t depths[W] = {};
    for (const Entry& entry : others_) {
      const int64_t lane = entry.row % W, depth = depths[lane]++;
      if (depth == block.gathered) ++block.gathered, add_slot(), places_.resize(places_.size() + W);
      scores_[(block.plain + depth) * W + lane] = entry.weight;
      places_[first_place + depth * W + lane] = entry.column;
    }
    blocks_.push_back(block);
    for (size_t i = 0; i < scores_.size(); i += W)
      weights_.push_back(Levels<S>::from_weight(load<V>(&scores_[i])));
  }

  std::vector<Block> blocks_;
  std::vector<int32_t> places_;  // a plain slot's first column, or a gathered slot's W columns
  std::vector<S> weights_;       // for each slot

  Groups<Entry> by_block_;
  std::vector<Diagonal> diagonals_;  // those of the current block
  std::vector<Real> scores_;         // its slots' weights
  std::vector<Entry> others_;        // its entries that are on no long diagonal
};

}  // namespace alignd::cpu
