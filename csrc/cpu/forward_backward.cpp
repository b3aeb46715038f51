// The sum over all paths through the CTC lattice, and its occupancies, in Scaled probabilities.
//
// Each direction updates one row in place. For occupancies the way forward also keeps every frame's sums,
// and the way back multiplies them by its own. Each frame is divided by its own total, so its shares add up
// to 1 however long the sequence is, and whatever was taken off the rows cancels.
#include <tuple>

#include "cpu/ctc.h"
#include "cpu/lattice.h"
#include "cpu/segments.h"

namespace alignd::cpu {
namespace {

template <class Real>
class Summation {
  using V = Vector<Real>;
  using Q = Quad<Real>;
  using S = Scaled<V>;
  static constexpr int W = kLanes<Real>;

  // One vector of positions.
  struct Cell {
    S blank;
    S label;
  };

  // A step's emissions, as probabilities.
  struct Table {
    Real* mantissas;
    Real* exponents;
  };

 public:
  template <bool Loop>
  double total(const Sequence& sequence) {
    start(sequence, 1);
    for (int64_t step = 0; step < end_.step; ++step) advance<Loop, false>(step, table(0), nullptr);
    return result();
  }

  template <bool Loop>
  double occupancies(const Sequence& sequence, const OccupancyOutput& out) {
    const double row_bytes = double(sequence.length / W + 1) * sizeof(Cell);
    const Segments segments(sequence.emissions.frames / kStep + 1, kStep * row_bytes, row_bytes);
    start(sequence, segments.span);
    checkpoints_.reserve(segments.count * cells_);
    history_.reserve(segments.span * kStep * cells_);
    const auto kept = [&](int64_t i) { return &history_[i * kStep * cells_]; };
    double total;
    segments.there_and_back([&](int64_t s) { std::copy_n(ahead_.data(), cells_, &checkpoints_[s * cells_]); },
                            [&](int64_t s) { std::copy_n(&checkpoints_[s * cells_], cells_, ahead_.data()); },
                            [&](int64_t step, int64_t i) { advance<Loop, true>(step, table(i), kept(i)); },
                            [&] { return turn(sequence), std::isfinite(total = result()); },
                            [&](int64_t step, int64_t i) {
                              V tops[kStep];
                              retreat<Loop>(step, table(i), kept(i), tops);
                              add_up(end_.band(step), kept(i), tops);
                              write(out, kStep * step,
                                    std::min<int64_t>(kStep, sequence.emissions.frames - kStep * step));
                            });
    return total;
  }

 private:
  void start(const Sequence& sequence, int64_t tables) {
    lattice_.reset(sequence);
    end_ = lattice_.end();
    cells_ = end_.position / W + 1;
    put_one(ahead_, 0);
    tables_.reserve(2 * lattice_.table_size() * tables);
    levels_ = scores_ = 0;
  }

  void turn(const Sequence& sequence) {
    put_one(behind_, end_.position);
    const int64_t quads = lattice_.table_size() / kStep;
    shares_.reserve(quads);
    std::fill_n(classes_.reserve(quads), quads, -1);
    for (int64_t j = 0; j <= sequence.length; ++j)
      classes_[lattice_.positions().slots[j] / kStep] =
          j < sequence.length ? sequence.labels[j] : sequence.blank;
  }

  // A row that is zero but for one position's blank.
  void put_one(Buffer<Cell>& row, int64_t position) const {
    std::fill_n(row.reserve(cells_), cells_, Cell{S::zero(), S::zero()});
    row[position / W].blank.exponent[position % W] = 0;
  }

  double result() const {
    const S total = ahead_[cells_ - 1].blank;
    const int lane = end_.position % W;
    return log_total<Real>({total.mantissa[lane], total.exponent[lane]}, levels_, scores_);
  }

  Table table(int64_t index) const {
    Real* mantissas = &tables_[2 * index * lattice_.table_size()];
    return {mantissas, mantissas + lattice_.table_size()};
  }

  ALIGND_INLINE void read_blanks(Table table, S (&blanks)[kStep]) const {
    for (int f = 0; f < kStep; ++f) {
      blanks[f] = {splat<V>(lattice_.blank_scores(table.mantissas)[f]),
                   splat<V>(lattice_.blank_scores(table.exponents)[f])};
    }
  }

  // With Keep, each vector's four frames go to `kept`, side by side.
  template <bool Loop, bool Keep>
  void advance(int64_t step, Table table, Cell* kept) {
    const Band band = end_.band(step);
    Cell* row = ahead_.data();
    if (step % (kRescaleFrames / kStep) == 0) levels_ += rescale_row(row, band);
    scores_ += lattice_.fill_levelled(step, Parts<Scaled, Real>{table.mantissas, lattice_.table_size()});
    const auto positions = lattice_.positions();
    S below[kStep] = {S::zero(), S::zero(), S::zero(), S::zero()}, blanks[kStep];
    read_blanks(table, blanks);
    for (int64_t j = band.begin / W * W; j < band.end; j += W) {
      V mantissas[kStep], exponents[kStep];
      positions.label_scores(table.mantissas, j, mantissas);
      positions.label_scores(table.exponents, j, exponents);
      const auto repeats = positions.template repeats<V>(j);
      auto [blank, label] = row[j / W];
#pragma GCC unroll 4
      for (int f = 0; f < kStep; ++f) {
        const S before{shift_in(below[f].mantissa, label.mantissa),
                       shift_in(below[f].exponent, label.exponent)};
        below[f] = label;
        ctc_step<Loop>(blank, label, before, repeats, blanks[f], {mantissas[f], exponents[f]});
        if constexpr (Keep) kept[j / W * kStep + f] = {blank, label};
      }
      row[j / W] = {blank, label};
    }
  }

  // Turns `kept` into the sums over the paths through each state, and finds each frame's highest exponent.
  template <bool Loop>
  void retreat(int64_t step, Table table, Cell* kept, V (&tops)[kStep]) {
    const Band band = end_.band(step);
    Cell* row = behind_.data();
    if (step % (kRescaleFrames / kStep) == 0) rescale_row(row, band);
    const auto positions = lattice_.positions();
    S above[kStep] = {S::zero(), S::zero(), S::zero(), S::zero()}, blanks[kStep];
    read_blanks(table, blanks);
    std::fill_n(tops, kStep, S::zero().exponent);
    for (int64_t j = (band.end - 1) / W * W; j + W > band.begin; j -= W) {
      V mantissas[kStep], exponents[kStep];
      positions.label_scores(table.mantissas, j, mantissas);
      positions.label_scores(table.exponents, j, exponents);
      const auto repeats = positions.template repeats<V>(j);
      auto [blank, label] = row[j / W];
#pragma GCC unroll 4
      for (int f = kStep - 1; f >= 0; --f) {
        Cell& cell = kept[j / W * kStep + f];
        cell = {rescale(times(cell.blank, blank)), rescale(times(cell.label, label))};
        tops[f] = larger(larger(cell.blank.exponent, cell.label.exponent), tops[f]);
        ctc_step_back<Loop>(blank, label, repeats, blanks[f], {mantissas[f], exponents[f]}, [&](S offer) {
          const S next = std::exchange(above[f], offer);
          return S{shift_out(offer.mantissa, next.mantissa), shift_out(offer.exponent, next.exponent)};
        });
      }
      row[j / W] = {blank, label};
    }
    for (V& top : tops) top = fold_max(top);
  }

  // Adds the states of each class into `shares_`, which is laid out like a table.
  void add_up(Band band, const Cell* through, const V (&tops)[kStep]) {
    Q* shares = shares_.data();
    const uint32_t* slots = lattice_.positions().slots;
    std::fill_n(shares, lattice_.table_size() / kStep, Q{});
    V blanks[kStep] = {};
    for (int64_t j = band.begin / W * W; j < band.end; j += W) {
      V labels[kStep];
#pragma GCC unroll 4
      for (int f = 0; f < kStep; ++f) {
        const Cell& cell = through[j / W * kStep + f];
        blanks[f] += to_real_or_zero(Levels<S>::lower(cell.blank, tops[f]));
        labels[f] = to_real_or_zero(Levels<S>::lower(cell.label, tops[f]));
      }
      transpose_quads(labels);
      for (int i = 0; i < W; ++i) shares[slots[j + i] / kStep] += quad(labels[i % 4], i / 4);
    }
    shares[slots[end_.position] / kStep] +=
        Q{sum_lanes(blanks[0]), sum_lanes(blanks[1]), sum_lanes(blanks[2]), sum_lanes(blanks[3])};
  }

  void write(const OccupancyOutput& out, int64_t first, int frames) const {
    const int64_t quads = lattice_.table_size() / kStep;
    Q whole{};
    for (int64_t i = 0; i < quads; ++i) whole += shares_[i];
    whole = whole > 0 ? whole : splat<Q>(1);
    for (int64_t i = 0; i < quads; ++i) {
      if (classes_[i] < 0) continue;
      const Q shares = shares_[i] / whole;
      for (int f = 0; f < frames; ++f) out.frame<Real>(first + f)[classes_[i]] = shares[f];
    }
  }

  // Brings the mantissas back to [1, 2) and the highest exponent to 0, and returns what that took off.
  static Real rescale_row(Cell* row, Band band) {
    Cell *begin = &row[band.begin / W], *end = &row[divide_up(band.end, W)];
    V top = S::zero().exponent;
    for (Cell* cell = begin; cell < end; ++cell) {
      *cell = {rescale(cell->blank), rescale(cell->label)};
      top = larger(larger(cell->blank.exponent, cell->label.exponent), top);
    }
    top = fold_max(top);
    if (top[0] == -kInfinity<Real>) return 0;
    for (Cell* cell = begin; cell < end; ++cell) {
      cell->blank.exponent -= top;
      cell->label.exponent -= top;
    }
    return top[0];
  }

  Lattice<Real> lattice_;
  Goal end_;
  int64_t cells_;             // in a row
  double levels_, scores_;    // taken off the forward row, and off the frames
  Buffer<Cell> ahead_;        // the sums over the frames so far
  Buffer<Cell> behind_;       // and over those that follow
  Buffer<Cell> checkpoints_;  // the forward row before each segment
  Buffer<Cell> history_;      // and after each frame of the current one
  Buffer<Real> tables_;       // one for each of its steps
  Buffer<Q> shares_;
  Buffer<int32_t> classes_;  // the class of each quad of a table, or -1
};

}  // namespace

struct ForwardBackward::Scratch : std::tuple<Summation<float>, Summation<double>> {};

ForwardBackward::ForwardBackward() : scratch_(std::make_unique<Scratch>()) {}
ForwardBackward::~ForwardBackward() = default;

double ForwardBackward::operator()(const Sequence& s, const OccupancyOutput* out) {
  if (s.length > s.emissions.frames) return -kInfinity<double>;
  const auto run = [&](auto& sums) {
    if (!out) return s.label_loop ? sums.template total<true>(s) : sums.template total<false>(s);
    return s.label_loop ? sums.template occupancies<true>(s, *out)
                        : sums.template occupancies<false>(s, *out);
  };
  return s.emissions.dtype == DType::kFloat64 ? run(std::get<1>(*scratch_)) : run(std::get<0>(*scratch_));
}

}  // namespace alignd::cpu
