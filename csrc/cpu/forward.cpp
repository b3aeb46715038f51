// The sum over all paths through the CTC lattice, in Scaled probabilities, on one row updated in place.
#include <cmath>
#include <tuple>

#include "cpu/ctc.h"
#include "cpu/lattice.h"

namespace alignd::cpu {
namespace {

template <class Real>
class Summation {
  using V = Vector<Real>;
  using S = Scaled<V>;
  static constexpr int W = kLanes<Real>;

  // One vector of positions.
  struct Cell {
    S blank;
    S label;
  };

 public:
  template <bool Loop>
  double run(const Sequence& sequence) {
    lattice_.reset(sequence);
    const Goal end = lattice_.end();
    const int64_t cells = end.position / W + 1;
    std::fill_n(row_.reserve(cells), cells, Cell{S::zero(), S::zero()});
    row_[0].blank.exponent[0] = 0;
    mantissas_.reserve(lattice_.table_size());
    exponents_.reserve(lattice_.table_size());

    double shift = 0, offset = 0;
    for (int64_t step = 0; step < end.step; ++step) {
      if (step % (kRescaleFrames / kStep) == 0) shift += rescale_row(end.band(step));
      offset += fill_tables(step);
      sweep<Loop>(end.band(step));
    }
    if (offset == kInfinity<double>) return kNaN;
    const S total = row_[cells - 1].blank;
    const int lane = end.position % W;
    if (total.exponent[lane] == -kInfinity<Real>) return -kInfinity<double>;
    return std::log(double(total.mantissa[lane])) + (shift + total.exponent[lane]) * kLn2 + offset;
  }

 private:
  // Divides each frame by its best probability, and returns the log of what that took off.
  double fill_tables(int64_t step) {
    Real *mantissas = mantissas_.data(), *exponents = exponents_.data();
    const V top = lattice_.fill_table(step, mantissas);
    for (int64_t i = 0, size = lattice_.table_size(); i < size; i += W) {
      const S probability = scaled_exp(load<V>(mantissas + i) - top);
      store(mantissas + i, probability.mantissa);
      store(exponents + i, probability.exponent);
    }
    return (double(top[0]) + top[1]) + (double(top[2]) + top[3]);
  }

  template <bool Loop>
  void sweep(Band band) {
    const auto positions = lattice_.positions();
    const Real *mantissas = mantissas_.data(), *exponents = exponents_.data();
    Cell* row = row_.data();
    S below[kStep], blanks[kStep];
    for (int f = 0; f < kStep; ++f) {
      below[f] = S::zero();
      blanks[f] = {splat<V>(lattice_.blank_scores(mantissas)[f]),
                   splat<V>(lattice_.blank_scores(exponents)[f])};
    }
    for (int64_t j = band.begin / W * W; j < band.end; j += W) {
      V label_mantissas[kStep], label_exponents[kStep];
      positions.label_scores(mantissas, j, label_mantissas);
      positions.label_scores(exponents, j, label_exponents);
      const auto repeats = positions.template repeats<V>(j);
      auto [blank, label] = row[j / W];
#pragma GCC unroll 4
      for (int f = 0; f < kStep; ++f) {
        const S before{shift_in(below[f].mantissa, label.mantissa),
                       shift_in(below[f].exponent, label.exponent)};
        below[f] = label;
        ctc_step<Loop>(blank, label, before, repeats, blanks[f], {label_mantissas[f], label_exponents[f]});
      }
      row[j / W] = {blank, label};
    }
  }

  // Brings the mantissas back to [1, 2) and the highest exponent to 0, and returns what that took off.
  Real rescale_row(Band band) {
    Cell *begin = &row_[band.begin / W], *end = &row_[divide_up(band.end, W)];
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
  Buffer<Cell> row_;
  Buffer<Real> mantissas_;  // the step's table as probabilities
  Buffer<Real> exponents_;
};

}  // namespace

struct ForwardSum::Scratch : std::tuple<Summation<float>, Summation<double>> {};

ForwardSum::ForwardSum() : scratch_(std::make_unique<Scratch>()) {}
ForwardSum::~ForwardSum() = default;

double ForwardSum::operator()(const Sequence& sequence) {
  if (sequence.length > sequence.emissions.frames) return -kInfinity<double>;
  return with_element_type(sequence.emissions.dtype, [&]<class T>(T) {
    auto& summation = std::get<Summation<Widened<T>>>(*scratch_);
    return sequence.label_loop ? summation.template run<true>(sequence)
                               : summation.template run<false>(sequence);
  });
}

}  // namespace alignd::cpu
