// What the CTC kernels share: a sequence's positions laid out for SIMD, and its emissions in matching form.
//
// The lattice is swept in *steps* of four frames. A step first copies the classes that the target uses into a
// *table*, with each class's four frames side by side in one quad. A vector of positions then loads one quad
// per label and transposes them, which costs far less than four gathers, and stays in registers for the whole
// step.
//
// Frames past the end allow only the blank, at no cost. There is at least one, so every path ends in
// blank[L].
#pragma once

#include "common/ctc.h"
#include "cpu/buffer.h"
#include "cpu/interner.h"
#include "cpu/parts.h"
#include "cpu/stop.h"

namespace alignd::cpu {

inline constexpr int kStep = 4;

// A half-open range of positions.
struct Band {
  int64_t begin;
  int64_t end;
};

// A place that the paths of interest must reach: a position, before a step.
struct Goal {
  int64_t step;
  int64_t position;

  // The positions that matter during `at`. A path moves up at most one position per frame, so lower ones
  // cannot reach the goal and higher ones cannot have been reached.
  Band band(int64_t at) const {
    return {std::max<int64_t>(0, position - kStep * (step - at)), std::min(position, kStep * (at + 1)) + 1};
  }
};

template <class Real>
class Lattice {
 public:
  using V = Vector<Real>;
  using Flag = BitsOf<Real>;
  static constexpr int W = kLanes<Real>;

  void reset(const Sequence& sequence) {
    sequence_ = &sequence;
    const Emissions& e = sequence.emissions;
    const int64_t positions = sequence.length + 1, padded = round_up(positions, W) + W;
    slots_.reserve(padded);
    repeats_.reserve(padded);
    whole_frames_ = std::is_same_v<Real, float> && e.dtype == DType::kFloat32 && e.class_stride == 1 &&
                    e.classes >= W && e.classes <= 2 * positions + 32;
    if (whole_frames_) {
      place_all_classes();
    } else {
      place_used_classes();
    }
    std::fill(&slots_[sequence.length], &slots_[padded], blank_slot_);
    std::fill_n(repeats_.data(), padded, 0);
    for (int64_t j = 1; j < sequence.length; ++j) repeats_[j] = -Flag(sequence.repeats(j));
  }

  Goal end() const { return {sequence_->emissions.frames / kStep + 1, sequence_->length}; }
  int64_t table_size() const { return kStep * columns_; }

  // Writes a step's table. Returns each frame's best score, in every quad: 0 if it has none, +inf if it has
  // NaN.
  ALIGND_INLINE V fill_table(int64_t step, Real* table) const {
    if (step % 16 == 15) throw_if_stopped();
    const int64_t first = step * kStep;
    if (first + kStep > sequence_->emissions.frames) [[unlikely]]
      return fill_last_table(first, table);
    return read_frames({first, first + 1, first + 2, first + 3}, table);
  }

  // Passed by value, so that its pointers stay in registers while a kernel writes to memory.
  struct Positions {
    const uint32_t* slots;
    const Flag* repeat_flags;

    // out[f] = frame f's scores of the labels at the positions from `j` up.
    template <class U>
    ALIGND_INLINE void label_scores(const Real* table, int64_t j, U (&out)[kStep]) const {
#pragma GCC unroll 4
      for (int i = 0; i < kStep; ++i)
        out[i] = load_quads<U>([&](int q) { return table + slots[j + 4 * q + i]; });
      transpose_quads(out);
    }

    template <class U>
    ALIGND_INLINE auto repeats(int64_t j) const {
      return load<BitsOf<U>>(repeat_flags + j) < 0;
    }
  };

  Positions positions() const { return {slots_.data(), repeats_.data()}; }
  const Real* blank_scores(const Real* table) const { return table + blank_slot_; }

  // Writes a step's table in a semiring, each frame less its best score, and returns the sum of those.
  template <template <class> class Ring>
  double fill_levelled(int64_t step, Parts<Ring, Real> table) const {
    const V top = fill_table(step, table.data);
    for (int64_t i = 0, size = table_size(); i < size; i += W)
      table.set(i, Levels<Ring<V>>::from_score(load<V>(table.data + i) - top));
    return (double(top[0]) + top[1]) + (double(top[2]) + top[3]);
  }

 private:
  static constexpr int64_t kPrefetchFrames = 2 * kStep;

  // For few classes: whole frames are loaded as vectors, the last of which may overlap the one before.
  void place_all_classes() {
    const int64_t classes = sequence_->emissions.classes;
    columns_ = round_up(classes, W);
    std::fill_n(caps_.reserve(columns_), columns_, -kInfinity<Real>);
    const uint32_t last = columns_ - W, overlap = columns_ - classes;
    const auto place = [&](uint32_t c) {
      const uint32_t column = c < last ? c : c + overlap, lane = column % W;
      caps_[column] = kInfinity<Real>;
      return kStep * (column - lane) + lane % 4 * W + lane / 4 * 4;
    };
    blank_slot_ = place(sequence_->blank);
    for (int64_t j = 0; j < sequence_->length; ++j) slots_[j] = place(sequence_->labels[j]);
  }

  // For many classes, memory is the limit, so the used ones are read in the order in which they lie there.
  void place_used_classes() {
    const Sequence& s = *sequence_;
    classes_.reset(s.length + 1);
    classes_.add(s.blank);
    for (int64_t j = 0; j < s.length; ++j) classes_.add(s.labels[j]);
    const int64_t used = classes_.size();
    columns_ = round_up(used, W / 4);
    int64_t* sources = sources_.reserve(columns_);
    std::copy_n(&classes_[0], used, sources);
    std::sort(sources, sources + used);
    classes_.reset(used);
    for (int64_t c = 0; c < used; ++c) classes_.add(sources[c]);
    for (int64_t c = 0; c < columns_; ++c)
      sources[c] = classes_[std::min(c, used - 1)] * s.emissions.class_stride;
    blank_slot_ = kStep * classes_.find(s.blank);
    for (int64_t j = 0; j < s.length; ++j) slots_[j] = kStep * classes_.find(s.labels[j]);
  }

  V fill_last_table(int64_t first, Real* table) const {
    const int64_t last = sequence_->emissions.frames - 1;
    V top{};
    if (first <= last) top = read_frames({first, std::min(first + 1, last), last, last}, table);
    for (int64_t f = last + 1 - first; f < kStep; ++f) {
      for (int64_t c = 0; c < columns_; ++c) table[kStep * c + f] = -kInfinity<Real>;
      table[blank_slot_ + f] = 0;
      for (int lane = f; lane < W; lane += kStep) top[lane] = 0;
    }
    return top;
  }

  ALIGND_INLINE V read_frames(const int64_t (&frames)[kStep], Real* table) const {
    const V top =
        fold_max<kStep>(whole_frames_ ? transpose_frames(frames, table) : gather_frames(frames, table));
    return top > -kInfinity<Real> ? top : V{};
  }

  ALIGND_INLINE V transpose_frames(const int64_t (&frames)[kStep], Real* table) const {
    const Emissions e = sequence_->emissions;
    const Real* caps = caps_.data();
    V top = splat<V>(-kInfinity<Real>);
    for (int64_t c = 0, columns = columns_; c < columns; c += W) {
      const V cap = load<V>(caps + c);
      V v[kStep];
#pragma GCC unroll 4
      for (int f = 0; f < kStep; ++f) {
        v[f] = smaller(load<V>(e.frame<Real>(frames[f]) + std::min(c, e.classes - W)), cap);
      }
      transpose_quads(v);
#pragma GCC unroll 4
      for (int i = 0; i < kStep; ++i) store(table + kStep * c + i * W, v[i]);
      top = larger(larger(larger(v[0], v[1]), larger(v[2], v[3])), top);
    }
    return top;
  }

  V gather_frames(const int64_t (&frames)[kStep], Real* table) const {
    using Q = Quad<Real>;
    const Emissions& e = sequence_->emissions;
    const int64_t* sources = sources_.data();
    const int64_t ahead =
        frames[kStep - 1] + kPrefetchFrames < e.frames ? kPrefetchFrames * e.frame_stride : 0;
    Q top = splat<Q>(-kInfinity<Real>);
    with_element_type(e.dtype, [&]<class T>(T) {
      if constexpr (std::is_same_v<Widened<T>, Real>) {
        const T *a = e.frame<T>(frames[0]), *b = e.frame<T>(frames[1]);
        const T *c = e.frame<T>(frames[2]), *d = e.frame<T>(frames[3]);
        for (int64_t i = 0, columns = columns_; i < columns; ++i) {
          const int64_t at = sources[i];
          for (const T* frame : {a, b, c, d}) __builtin_prefetch(frame + at + ahead, 0, 2);
          const Q v =
              smaller(Q{widen(a[at]), widen(b[at]), widen(c[at]), widen(d[at])}, splat<Q>(kInfinity<Real>));
          store(table + kStep * i, v);
          top = larger(v, top);
        }
      }
    });
    return load_quads<V>([&](int) { return reinterpret_cast<const Real*>(&top); });
  }

  const Sequence* sequence_ = nullptr;
  bool whole_frames_ = false;
  int64_t columns_ = 0;      // quads in a table
  uint32_t blank_slot_ = 0;  // where the blank's quad starts in a table
  Buffer<uint32_t> slots_;   // the same for each position's label; padded by a vector
  Buffer<Flag> repeats_;     // all ones where a label equals the one before; padded likewise
  Buffer<Real> caps_;        // whole frames: +inf for the columns that the target uses, else -inf
  Buffer<int64_t> sources_;  // otherwise: each column's offset within a frame
  Interner<int64_t> classes_;
};

}  // namespace alignd::cpu
