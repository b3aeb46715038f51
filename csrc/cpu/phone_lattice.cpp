// The lattice is swept a phone at a time, over that phone's frames alone. With in[t] the score of all that
// comes before the phone and takes t frames, and + the maximum or the sum over paths,
//
//   first'  = (first + in[t])                      x score(t, first)
//   middle' = (middle + first)                     x score(t, middle)
//   last'   = (last + middle + first x skip)       x score(t, last)     and out[t + 1] = last'
//
// The topology is its own mirror image, so the same sweep over reversed frames is the backward pass.

#include "cpu/phone_lattice.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace alignd::cpu {
namespace {

constexpr float kNone = -std::numeric_limits<float>::infinity();

struct Best {
  static float plus(float a, float b) { return a > b ? a : b; }
};

struct Sum {
  static float plus(float a, float b) {
    const float high = a > b ? a : b, gap = (a > b ? b : a) - high;
    return gap > -12 ? high + std::log(1 + std::exp(gap)) : high;  // two -infs make a NaN, and fail the test
  }
};

// A score for each time from `begin` on. Time t lies between the frames t - 1 and t.
struct Scores {
  int32_t begin;
  std::vector<float> values;

  int32_t end() const { return begin + int32_t(values.size()); }
  float operator[](int32_t t) const {
    return uint32_t(t - begin) < values.size() ? values[t - begin] : kNone;
  }
};

// A phone or, with no states, an optional pause; and the frames that it may take.
struct Step {
  const PhoneStates* states;
  int32_t begin, end;
};

template <class Semiring>
class Sweep {
 public:
  Sweep(const PhoneLattice& lattice, FrameScores scores, float scale, bool backward)
      : lattice_(lattice), scores_(scores), scale_(scale), backward_(backward) {}

  // Backward, the times of `in` and of the result count from the last frame.
  Scores through(const Step& step, const Scores& in) const {
    const int32_t frames = scores_.frames;
    const int32_t begin = std::max(backward_ ? frames - step.end : step.begin, in.begin);
    const int32_t end = std::max(backward_ ? frames - step.begin : step.end, begin);
    Scores out{begin, std::vector<float>(end - begin + 1, kNone)};
    step.states ? phone(*step.states, in, out) : pause(in, out);
    return out;
  }

 private:
  const float* frame(int32_t t) const {
    return scores_.data + (backward_ ? scores_.frames - 1 - t : t) * scores_.classes;
  }

  void phone(PhoneStates classes, const Scores& in, Scores& out) const {
    if (backward_) std::swap(classes[0], classes[2]);
    const float skip = scale_ * lattice_.skip_cost;
    float first = kNone, middle = kNone, last = kNone;
    for (int32_t t = out.begin; t + 1 < out.end(); ++t) {
      const float* row = frame(t);
      last = Semiring::plus(last, Semiring::plus(middle, first - skip)) + scale_ * row[classes[2]];
      middle = Semiring::plus(middle, first) + scale_ * row[classes[1]];
      first = Semiring::plus(first, in[t]) + scale_ * row[classes[0]];
      out.values[t + 1 - out.begin] = last;
    }
  }

  void pause(const Scores& in, Scores& out) const {
    float within = kNone;
    out.values[0] = in[out.begin];
    for (int32_t t = out.begin; t + 1 < out.end(); ++t) {
      within =
          Semiring::plus(within, in[t] - scale_ * lattice_.pause_cost) + scale_ * frame(t)[lattice_.pause];
      out.values[t + 1 - out.begin] = Semiring::plus(within, in[t + 1]);
    }
  }

  const PhoneLattice& lattice_;
  const FrameScores scores_;
  const float scale_;
  const bool backward_;
};

class BestPath {
 public:
  BestPath(const PhoneLattice& lattice, FrameScores scores)
      : lattice_(lattice),
        frames_(scores.frames),
        forward_(lattice, scores, 1, false),
        backward_(lattice, scores, 1, true) {}

  // Fills in all of `path` but its means, and gives its steps, each with the frames that it took.
  std::vector<Step> find(PhonePath& path) {
    path.score = sweep()[frames_];
    if (path.score == kNone) return {};
    int32_t t = frames_, stop = lattice_.lengths.size();
    for (int32_t w = std::ssize(lattice_.words) - 1; w >= 0; --w) {
      step_back({nullptr, 0, t}, before_pause_[w + 1], t);
      const int32_t first = stop - lattice_.words[w].pronunciations;
      int32_t best = first;
      for (int32_t p = first + 1; p < stop; ++p) {
        if (after_[p][t] - lattice_.costs[p] > after_[best][t] - lattice_.costs[best]) best = p;
      }
      for (int32_t j = first_phones_[best] + lattice_.lengths[best] - 1; j >= first_phones_[best]; --j) {
        path.spans.push_back(t);
        path.scores.push_back(step_back({&lattice_.phones[j], 0, t}, before_phone_[j], t));
        path.spans.push_back(t);
      }
      path.choices.push_back(best - first);
      stop = first;
    }
    step_back({nullptr, 0, t}, before_pause_[0], t);
    std::ranges::reverse(path.choices), std::ranges::reverse(path.spans), std::ranges::reverse(path.scores);
    std::ranges::reverse(steps_);
    return std::move(steps_);
  }

 private:
  Scores sweep() {
    before_pause_.push_back({0, {0}});
    int32_t p = 0, j = 0;
    for (const LatticeWord word : lattice_.words) {
      const Scores paused = forward_.through({nullptr, 0, word.end}, before_pause_.back());
      Scores entry{word.begin, std::vector<float>(word.end - word.begin + 1, kNone)}, exit = entry;
      for (int32_t t = entry.begin; t < entry.end(); ++t) entry.values[t - entry.begin] = paused[t];
      for (const int32_t stop = p + word.pronunciations; p < stop; ++p) {
        first_phones_.push_back(j);
        Scores reached = entry;
        for (; j < first_phones_[p] + lattice_.lengths[p]; ++j) {
          before_phone_.push_back(std::move(reached));
          reached = forward_.through({&lattice_.phones[j], word.begin, word.end}, before_phone_.back());
        }
        for (size_t i = 0; i < exit.values.size(); ++i) {
          exit.values[i] = std::max(exit.values[i], reached.values[i] - lattice_.costs[p]);
        }
        after_.push_back(std::move(reached));
      }
      before_pause_.push_back(std::move(exit));
    }
    return forward_.through({nullptr, 0, frames_}, before_pause_.back());
  }

  // Moves t from the step's end to its best start, and gives the step's own score.
  float step_back(Step step, const Scores& before, int32_t& t) {
    step.begin = before.begin;
    const Scores own = backward_.through(step, {frames_ - t, {0}});
    for (int32_t start = t - 1; start >= step.begin; --start) {
      if (before[start] + own[frames_ - start] > before[t] + own[frames_ - t]) t = start;
    }
    steps_.push_back({step.states, t, step.end});
    return own[frames_ - t];
  }

  const PhoneLattice& lattice_;
  const int32_t frames_;
  const Sweep<Best> forward_, backward_;
  std::vector<Scores> before_pause_, before_phone_;  // by word, and one more; by phone
  std::vector<Scores> after_;                        // by pronunciation
  std::vector<int32_t> first_phones_;                // by pronunciation
  std::vector<Step> steps_;
};

// Only differences between times matter, so the best is kept at 0.
Scores centred(Scores scores) {
  const float top = std::ranges::max(scores.values);
  for (float& value : scores.values) value -= top;
  return scores;
}

double mean_time(const Scores& before, const Scores& after, int32_t frames) {
  const int32_t begin = std::max(before.begin, frames + 1 - after.end());
  const int32_t end = std::min(before.end(), frames + 1 - after.begin);
  float top = kNone;
  for (int32_t t = begin; t < end; ++t) top = std::max(top, before[t] + after[frames - t]);
  double total = 0, moment = 0;
  for (int32_t t = begin; t < end; ++t) {
    const float weight = std::exp(before[t] + after[frames - t] - top);
    total += weight, moment += double(weight) * t;
  }
  return moment / total;
}

std::vector<double> mean_boundaries(const PhoneLattice& lattice, FrameScores scores,
                                    std::vector<Step> steps) {
  const int32_t frames = scores.frames;
  const Sweep<Sum> forward(lattice, scores, lattice.scale, false),
      backward(lattice, scores, lattice.scale, true);
  std::vector<Scores> before{{0, {0}}};
  for (Step& step : steps) {
    step.begin = std::max(step.begin - lattice.reach, 0);
    step.end = std::min<int64_t>(int64_t{step.end} + lattice.reach, frames);
    before.push_back(centred(forward.through(step, before.back())));
  }
  std::vector<double> means;
  Scores after{0, {0}};
  for (int64_t i = std::ssize(steps) - 1; i >= 0; --i) {
    if (steps[i].states) means.push_back(mean_time(before[i + 1], after, frames));
    after = centred(backward.through(steps[i], after));
    if (steps[i].states) means.push_back(mean_time(before[i], after, frames));
  }
  std::ranges::reverse(means);
  return means;
}

}  // namespace

PhonePath time_phones(const PhoneLattice& lattice, FrameScores scores) {
  PhonePath path;
  std::vector<Step> steps = BestPath(lattice, scores).find(path);
  path.means = mean_boundaries(lattice, scores, std::move(steps));
  return path;
}

}  // namespace alignd::cpu
