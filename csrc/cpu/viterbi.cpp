// The best path through the CTC lattice, with no back-pointers.
//
// The sweep keeps the *row* of scores that each step starts from. A path moves at most four positions in a
// step, so the trace recomputes just those four to see where it came from. A long sequence is first swept
// keeping only one row per *segment*; each segment is then swept again, last to first, over the triangle that
// can reach the place where the path leaves it. Memory grows as (frames * labels)^(2/3).
#include <cmath>
#include <tuple>

#include "cpu/ctc.h"
#include "cpu/lattice.h"

namespace alignd::cpu {
namespace {

// A sequence whose rows and tables fit in this many bytes is one segment.
constexpr double kSingleSegmentBytes = 4 << 20;
constexpr int64_t kShortestSegment = 64;
constexpr int64_t kRecentreSteps = 8;
constexpr float kOrdinaryScore = 32;

template <class Real>
class Search {
  using V = Vector<Real>;
  static constexpr int W = kLanes<Real>;
  static constexpr Real kNever = -kInfinity<Real>;

  // The scores of the positions from `first`, a multiple of W, up.
  struct Row {
    Real* data;
    int64_t first;
    int64_t width;

    Real* blank(int64_t j) const { return data + (j - first); }
    Real* label(int64_t j) const { return data + width + (j - first); }
    Row operator+(int64_t rows) const { return {data + 2 * width * rows, first, width}; }
  };

 public:
  // Writes each frame's state, and returns 0; or returns -inf or NaN.
  template <bool Loop>
  double run(const Sequence& sequence, int32_t* states) {
    lattice_.reset(sequence);
    valid_ = true;
    Goal goal = lattice_.end();
    const int64_t width = round_up(goal.position + 1, W) + W, span = segment_steps(goal, width);
    const int64_t segments = divide_up(goal.step, span);
    const Row checkpoints{checkpoints_.reserve(2 * width * segments), 0, width};
    tables_.reserve(lattice_.table_size() * span);

    std::fill_n(checkpoints.data, 2 * width, kNever);
    *checkpoints.blank(0) = 0;
    for (int64_t s = 1; s < segments; ++s) {
      const Row row = checkpoints + s;
      std::copy_n((checkpoints + (s - 1)).data, 2 * width, row.data);
      for (int64_t step = (s - 1) * span; step < s * span; ++step) {
        sweep<Loop>(step, goal.band(step), tables_.data(), row, row);
      }
    }

    int64_t state = 2 * goal.position;
    for (int64_t s = segments - 1; s >= 0; --s) {
      const int64_t start = s * span;
      const Row rows = sweep_segment<Loop>(checkpoints + s, start, goal);
      if (!valid_) return kNaN;
      const Row last = rows + (goal.step - start);
      if (!(*(state & 1 ? last.label(goal.position) : last.blank(goal.position)) > kNever)) return kNever;
      for (int64_t step = goal.step - 1; step >= start; --step) {
        int32_t passed[kStep];
        state = trace<Loop>(rows + (step - start), table(step - start), state, passed);
        if (const int64_t left = sequence.emissions.frames - kStep * step; left >= kStep) {
          std::copy_n(passed, kStep, states + kStep * step);
        } else {
          std::copy_n(passed, left, states + kStep * step);
        }
      }
      goal = {start, state >> 1};
    }
    return 0;
  }

 private:
  int64_t segment_steps(Goal end, int64_t width) const {
    if (double(end.step) * (2 * width + lattice_.table_size()) * sizeof(Real) <= kSingleSegmentBytes) {
      return end.step;
    }
    const int64_t balanced = std::cbrt(double(end.step) * (end.position + 1) / kStep);
    return std::min(end.step, std::max(kShortestSegment, balanced));
  }

  Real* table(int64_t index) const { return tables_.data() + index * lattice_.table_size(); }

  // Sweeps from `start` to the goal, keeping every step's row and table.
  template <bool Loop>
  Row sweep_segment(Row checkpoint, int64_t start, Goal goal) {
    const int64_t first = goal.band(start).begin / W * W;
    const int64_t width = round_up(goal.position + 1, W) + W - first;
    const Row rows{rows_.reserve(2 * width * (goal.step - start + 1)), first, width};
    std::copy_n(checkpoint.blank(first), width, rows.blank(first));
    std::copy_n(checkpoint.label(first), width, rows.label(first));
    for (int64_t i = 0; start + i < goal.step; ++i) {
      sweep<Loop>(start + i, goal.band(start + i), table(i), rows + i, rows + (i + 1));
    }
    return rows;
  }

  // Frames whose best score is far from 0 have it taken off, so that sums neither overflow nor lose
  // precision.
  ALIGND_INLINE void fill_table(int64_t step, Real* table) {
    const V top = lattice_.fill_table(step, table);
    const auto size = load<Quad<Real>>(&top);
    if (all_lanes(size * size < kOrdinaryScore * kOrdinaryScore)) [[likely]]
      return;
    valid_ = valid_ && all_lanes(size < kInfinity<Real>);
    for (int64_t i = 0; i < lattice_.table_size(); i += W) store(table + i, load<V>(table + i) - top);
  }

  // One step, from `from` to `to`, which may be the same row.
  template <bool Loop>
  void sweep(int64_t step, Band band, Real* table, Row from, Row to) {
    fill_table(step, table);
    if (step % kRecentreSteps == kRecentreSteps - 1) recentre(from, band);
    const auto positions = lattice_.positions();
    V below[kStep], blank_scores[kStep];
    for (int f = 0; f < kStep; ++f) {
      below[f] = splat<V>(kNever);
      blank_scores[f] = splat<V>(lattice_.blank_scores(table)[f]);
    }
    int64_t j = band.begin / W * W;
    // A frame is one long chain of dependent instructions, so N vectors go side by side to keep the core
    // busy.
    const auto advance = [&]<int N>() __attribute__((always_inline)) {
      V label_scores[N][kStep];
      Best<V> blank[N], label[N];
      for (int n = 0; n < N; ++n) {
        positions.label_scores(table, j + n * W, label_scores[n]);
        blank[n] = {load<V>(from.blank(j + n * W))};
        label[n] = {load<V>(from.label(j + n * W))};
      }
#pragma GCC unroll 4
      for (int f = 0; f < kStep; ++f) {
#pragma GCC unroll 4
        for (int n = 0; n < N; ++n) {
          const Best<V> before{shift_in(below[f], label[n].score)};
          below[f] = label[n].score;
          const auto repeats = positions.template repeats<V>(j + n * W);
          ctc_step<Loop>(blank[n], label[n], before, repeats, {blank_scores[f]}, {label_scores[n][f]});
        }
      }
      for (int n = 0; n < N; ++n, j += W) {
        store(to.blank(j), blank[n].score);
        store(to.label(j), label[n].score);
      }
    };
    while (j + W < band.end) advance.template operator()<2>();
    if (j < band.end) advance.template operator()<1>();
    // The next step's band may take in one more vector.
    store(to.blank(j), splat<V>(kNever));
    store(to.label(j), splat<V>(kNever));
  }

  // Takes the band's best score off all of it. Lanes outside the band are cleared first, so that the
  // rounding, and with it the path, is the same at every vector width.
  static void recentre(Row row, Band band) {
    const int64_t begin = band.begin / W * W, end = round_up(band.end, W);
    for (Real* scores : {row.blank(begin), row.label(begin)}) {
      std::fill(scores, scores + (band.begin - begin), kNever);
      std::fill(scores + (band.end - begin), scores + (end - begin), kNever);
    }
    V top = splat<V>(std::numeric_limits<Real>::lowest());
    for (int64_t j = begin; j < end; j += W) {
      top = larger(larger(load<V>(row.blank(j)), load<V>(row.label(j))), top);
    }
    top = fold_max(top);
    for (int64_t j = begin; j < end; j += W) {
      store(row.blank(j), load<V>(row.blank(j)) - top);
      store(row.label(j), load<V>(row.label(j)) - top);
    }
  }

  // Follows the path back through one step from `state`, and returns its state in `row`.
  template <bool Loop>
  ALIGND_INLINE int64_t trace(Row row, const Real* table, int64_t state, int32_t (&passed)[kStep]) const {
    using Q = Quad<Real>;
    const int64_t j = std::max<int64_t>(0, (state >> 1) - (kStep - 1));
    const auto positions = lattice_.positions();
    Q label_scores[kStep];
    positions.label_scores(table, j, label_scores);
    const auto repeats = positions.template repeats<Q>(j);
    Best<Q> blank{load<Q>(row.blank(j))}, label{load<Q>(row.label(j))};
    // Only the first frame needs the position below these four.
    Q below = splat<Q>(j > 0 ? *row.label(j - 1) : kNever);
    BitsOf<Q> packed{};
#pragma GCC unroll 4
    for (int f = 0; f < kStep; ++f) {
      const Best<Q> before{shift_in(below, label.score)};
      below = splat<Q>(kNever);
      const Moves<Q> moves = best_moves<Loop>(blank.score, label.score, before.score, repeats);
      packed |= moves.blank << 2 * f | moves.label << (2 * f + 8);
      const Best<Q> blank_score{splat<Q>(lattice_.blank_scores(table)[f])};
      ctc_step<Loop>(blank, label, before, repeats, blank_score, {label_scores[f]});
    }
    // One byte for each of the eight states, two bits of it for each frame.
    const uint64_t moves = uint64_t(packed[0]) | uint64_t(packed[1]) << 16 | uint64_t(packed[2]) << 32 |
                           uint64_t(packed[3]) << 48;
    int64_t local = state - 2 * j;
#pragma GCC unroll 4
    for (int f = kStep - 1; f >= 0; --f) {
      passed[f] = int32_t(2 * j + local);
      local -= (moves >> 2 * f) >> (8 * local & 63) & 3;
    }
    return 2 * j + local;
  }

  Lattice<Real> lattice_;
  bool valid_ = true;         // no NaN or +inf so far
  Buffer<Real> checkpoints_;  // the row that each segment starts from
  Buffer<Real> rows_;         // the rows of the current segment
  Buffer<Real> tables_;       // and its tables
};

// Turns the states in out.path into classes, fills in the rest of `out`, and adds up the path's score afresh.
template <class T>
double describe_path(const Sequence sequence, const AlignmentOutput out) {
  const Emissions& e = sequence.emissions;
  const auto emission = [&](int64_t t, int64_t c) { return e.frame<T>(t)[c * e.class_stride]; };
  if (out.spans) {
    for (int64_t t = 0, previous = -1; t < e.frames; previous = out.path[t++]) {
      const int64_t state = out.path[t];
      if (!(state & 1)) continue;
      if (state != previous) out.spans[state - 1] = t;
      out.spans[state] = t + 1;
    }
  }
  for (int64_t j = 0; out.confidences && j < sequence.length; ++j) {
    const int64_t begin = out.spans[2 * j], end = out.spans[2 * j + 1];
    double sum = 0;
    for (int64_t t = begin; t < end; ++t)
      sum += std::exp(widen(emission(t, sequence.labels[j])) - out.norms[t]);
    out.confidences[j] = sum / double(end - begin);
  }
  double score = 0;
  for (int64_t t = 0; t < e.frames; ++t) {
    // Choosing an address takes no branch, which would often be mispredicted.
    const int32_t* choices[] = {&sequence.blank, sequence.labels + (out.path[t] >> 1)};
    const T value = emission(t, out.path[t] = *choices[out.path[t] & 1]);
    if (out.frame_scores) static_cast<T*>(out.frame_scores)[t] = value;
    score += widen(value);
  }
  return score;
}

}  // namespace

struct Viterbi::Scratch : std::tuple<Search<float>, Search<double>> {};

Viterbi::Viterbi() : scratch_(std::make_unique<Scratch>()) {}
Viterbi::~Viterbi() = default;

double Viterbi::operator()(const Sequence& sequence, const AlignmentOutput& out) {
  if (sequence.length > sequence.emissions.frames) return -kInfinity<double>;
  return with_element_type(sequence.emissions.dtype, [&]<class T>(T) {
    auto& search = std::get<Search<Widened<T>>>(*scratch_);
    const double failure = sequence.label_loop ? search.template run<true>(sequence, out.path)
                                               : search.template run<false>(sequence, out.path);
    return failure == 0 ? describe_path<T>(sequence, out) : failure;
  });
}

}  // namespace alignd::cpu
