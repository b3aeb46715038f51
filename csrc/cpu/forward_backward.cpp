// Occupancies: the forward sums of every frame are kept, and then met by the sums from the other end.
//
// The lattice reads the same backwards, so the second sweep is the first one on reversed frames and labels.
// Both are scalar and in double, whatever the emissions' type.
#include <algorithm>
#include <cmath>

#include "cpu/buffer.h"
#include "cpu/ctc.h"

namespace alignd::cpu {
namespace {

using S = Scaled<double>;

}  // namespace

struct ForwardBackward::Scratch {
  // Fills `probabilities` with those of the labels and then the blank, over the best of them, whose log it
  // returns: 0 if there is none, +inf if there is NaN.
  template <class T>
  double read_frame(const Sequence& s, int64_t t) {
    const auto score = [&](int64_t j) -> double {
      return widen(
          s.emissions.frame<T>(t)[(j < s.length ? s.labels[j] : s.blank) * s.emissions.class_stride]);
    };
    double top = -kInfinity<double>;
    for (int64_t j = 0; j <= s.length; ++j) top = larger(smaller(score(j), kInfinity<double>), top);
    if (top == -kInfinity<double>) top = 0;
    for (int64_t j = 0; j <= s.length; ++j) probabilities[j] = scaled_exp(score(j) - top);
    return top;
  }

  // Moves a row of states one frame on, short of the emissions.
  template <bool Loop, class Repeats>
  static void spread(S* row, int64_t length, Repeats repeats) {
    for (int64_t j = length; j >= 0; --j) {
      const S before = j > 0 ? row[2 * j - 1] : S::zero();
      ctc_step<Loop>(row[2 * j], row[2 * j + 1], before, repeats(j), S::one(), S::one());
    }
  }

  template <class T, bool Loop>
  double run(const Sequence& s, const OccupancyOutput& out) {
    const int64_t frames = s.emissions.frames, length = s.length, last = 2 * length, width = last + 2;
    const auto emit = [&](S& sum, int64_t state) {
      sum = rescale(times(sum, probabilities[state & 1 ? state >> 1 : length]));
    };
    S* row = current.reserve(width);
    const auto restart = [&] {
      std::fill_n(row, width, S::zero());
      row[0] = S::one();
    };
    probabilities.reserve(length + 1);
    history.reserve(frames * width);

    double offset = 0;
    restart();
    for (int64_t t = 0; t < frames; ++t) {
      offset += read_frame<T>(s, t);
      spread<Loop>(row, length, [&](int64_t j) { return s.repeats(j); });
      for (int64_t state = 0; state < width; ++state) emit(row[state], state);
      std::copy_n(row, width, &history[t * width]);
    }
    if (!(offset < kInfinity<double>)) return kNaN;
    const S total = rescale(length > 0 ? plus(row[last], row[last - 1]) : row[last]);
    if (total.exponent == -kInfinity<double>) return -kInfinity<double>;

    restart();
    for (int64_t t = frames - 1; t >= 0; --t) {
      read_frame<T>(s, t);
      spread<Loop>(row, length, [&](int64_t j) { return s.repeats(length - j); });
      row[last + 1] = S::zero();
      Widened<T>* shares = static_cast<Widened<T>*>(out.data) + t * out.frame_stride;
      S* through = &history[t * width];
      // Each frame has its own total, so that its shares add up to 1 however long the sequence is.
      S whole = S::zero();
      for (int64_t state = 0; state <= last; ++state) {
        whole = plus(whole, through[state] = times(through[state], row[last - state]));
        emit(row[last - state], state);
      }
      whole = rescale(whole);
      for (int64_t state = 0; state <= last; ++state)
        shares[s.class_of(state)] += share(through[state], whole);
    }
    return std::log(total.mantissa) + total.exponent * kLn2 + offset;
  }

  Buffer<S> probabilities;
  Buffer<S> current;  // a sum for each state
  Buffer<S> history;  // the forward sums after each frame
};

ForwardBackward::ForwardBackward() : scratch_(std::make_unique<Scratch>()) {}
ForwardBackward::~ForwardBackward() = default;

double ForwardBackward::operator()(const Sequence& sequence, const OccupancyOutput& out) {
  if (sequence.length > sequence.emissions.frames) return -kInfinity<double>;
  return with_element_type(sequence.emissions.dtype, [&]<class T>(T) {
    return sequence.label_loop ? scratch_->run<T, true>(sequence, out)
                               : scratch_->run<T, false>(sequence, out);
  });
}

}  // namespace alignd::cpu
