// The best path through an automaton, and the sum over its paths with their occupancies.
#include "cpu/automaton.h"

#include <tuple>

#include "cpu/walker.h"

namespace alignd::cpu {
namespace {

// There are no back-pointers: the trace looks at the edges into one state per frame.
template <class Real>
double find_best_path(Walker<Best, Real>& walker, const Walk& walk, const PathOutput& out) {
  walker.reset(walk);
  const Groups<Edge>& incoming = walker.nodes().incoming;
  Tracer tracer{incoming.starts.data(), incoming.items.data(), walk.emissions, out, walk.automaton->end};
  walker.there_and_back(
      [&](Best<Real> last) {
        if (!(walker.scores() < kInfinity<double>)) return tracer.score = kNaN, false;
        if (!std::isfinite(last.score)) return tracer.score = last.score, false;
        return true;
      },
      [&](int64_t step, int64_t first) {
        for (int f = walker.frames_in(step) - 1; f >= 0; --f)
          tracer.step_back(kStep * step + f, walker.row(first + f).data);
      });
  return tracer.score;
}

// The shares stay Scaled to the end, so that even the least likely class has an exact log.
template <class Real>
class Summation {
  using Forward = Walker<Scaled, Real>;
  using V = Vector<Real>;
  using Q = Quad<Real>;
  using S = Scaled<V>;
  using Values = typename Forward::Values;
  static constexpr int W = kLanes<Real>;

 public:
  double run(const Walk& walk, const OccupancyOutput* out, bool logs) {
    if (walker_.reset(walk)) prepared_ = false;
    if (!out) return result(walker_.run());
    if (!std::exchange(prepared_, true)) prepare();
    double total;
    walker_.there_and_back([&](Scaled<Real> last) { return std::isfinite(total = result(last)); },
                           [&](int64_t step, int64_t first) {
                             retreat(step, walk.automaton->end);
                             meet(first, walker_.frames_in(step));
                             write(*out, logs, kStep * step, walker_.frames_in(step));
                           });
    return total;
  }

 private:
  double result(Scaled<Real> last) const { return log_total(last, walker_.levels(), walker_.scores()); }

  void prepare() {
    const Nodes& nodes = walker_.nodes();
    const int64_t width = walker_.width();
    entries_.clear(), emitting_.clear();
    classes_.reset(width);
    std::vector<bool> seen(width);
    for (const Entry& entry : nodes.entries) {
      entries_.push_back({entry.column, entry.row, entry.weight});
      if (!seen[entry.row])
        seen[entry.row] = true, emitting_.push_back(entry.row), classes_.add(nodes.labels[entry.row]);
    }
    matrix_.assign(entries_, round_up(nodes.incoming.size(), W), width);
    by_class_.assign(emitting_, classes_.size(),
                     [&](int32_t node) { return classes_.find(nodes.labels[node]); });
    behind_.reset(kStep, width);
    onward_.reset(1, width);
    for (int f = 0; f < kStep; ++f) walker_.put_one(behind_[f], 0);
    through_.reserve(width);
    sums_.reserve(classes_.size());
  }

  // Gives behind_[f] each node's sum over the frames after frame f of the step.
  void retreat(int64_t step, int32_t end) {
    walker_.read_emissions(step);
    const Values onward = onward_[0];
    const int64_t width = walker_.width();
    for (int last = walker_.frames_in(step) - 1, f = last; f >= 0; --f) {
      const Values row = behind_[f], emitted = walker_.emissions(f);
      if (f == last && step == walker_.steps() - 1) {
        walker_.put_one(row, end);
      } else {
        matrix_.multiply(onward, [=](int64_t i, S sum) { row.set(i, rescale(sum)); });
      }
      for (const Nodes::Mixed mixed : walker_.nodes().mixed) {
        const Scaled<Real> sum = row.get(mixed.state);
        for (int32_t node = mixed.begin; node < mixed.end; ++node) row.set(node, sum);
      }
      for (int64_t i = 0; i < width; i += W)
        onward.set(i, times(row.template get<V>(i), emitted.template get<V>(i)));
    }
    if (step % (kRescaleFrames / kStep) == 0) walker_.recentre(onward);
  }

  // Gives each node the sum over the paths through it, with the step's frames side by side.
  void meet(int64_t first, int frames) {
    Values ahead[kStep], behind[kStep];
    for (int f = 0; f < kStep; ++f) {
      ahead[f] = walker_.row(first + std::min(f, frames - 1) + 1);
      behind[f] = behind_[std::min(f, frames - 1)];
    }
    Scaled<Q>* through = through_.data();
    for (int64_t i = 0, width = walker_.width(); i < width; i += W) {
      V mantissas[kStep], exponents[kStep];
      for (int f = 0; f < kStep; ++f) {
        const S product = times(ahead[f].template get<V>(i), behind[f].template get<V>(i));
        mantissas[f] = product.mantissa, exponents[f] = product.exponent;
      }
      transpose_quads(mantissas), transpose_quads(exponents);
      for (int n = 0; n < W; ++n)
        through[i + n] = {quad(mantissas[n % 4], n / 4), quad(exponents[n % 4], n / 4)};
    }
  }

  // Each frame is divided by its own total, so whatever was taken off the rows cancels.
  void write(const OccupancyOutput& out, bool logs, int64_t first, int frames) {
    Scaled<Q> whole = Scaled<Q>::zero();
    for (int64_t c = 0; c < by_class_.size(); ++c) {
      Scaled<Q> sum{Q{}, Scaled<Q>::zero().exponent};
      for (const int32_t node : by_class_[c]) sum.exponent = larger(through_[node].exponent, sum.exponent);
      for (const int32_t node : by_class_[c])
        sum.mantissa += to_real(Levels<Scaled<Q>>::lower(through_[node], sum.exponent));
      whole = plus(whole, sums_[c] = rescale(sum));
    }
    for (int64_t c = 0; c < by_class_.size(); ++c) {
      const Q values = logs ? log_share(sums_[c], whole) : share(sums_[c], whole);
      for (int f = 0; f < frames; ++f) out.frame<Real>(first + f)[classes_[c]] = values[f];
    }
  }

  Forward walker_;
  bool prepared_ = false;  // for the way back through the walker's automaton
  SparseMatrix<Scaled, Real> matrix_;
  std::vector<Entry> entries_;
  std::vector<int32_t> emitting_;  // the nodes that edges lead to
  Interner<int64_t> classes_;      // the classes that they emit
  Groups<int32_t> by_class_;
  typename Forward::Rows behind_;
  typename Forward::Rows onward_;  // the latest of behind_, times its frame's emissions
  Buffer<Scaled<Q>> through_, sums_;
};

}  // namespace

struct AutomatonViterbi::Scratch : std::tuple<Walker<Best, float>, Walker<Best, double>> {};

AutomatonViterbi::AutomatonViterbi() : scratch_(std::make_unique<Scratch>()) {}
AutomatonViterbi::~AutomatonViterbi() = default;

double AutomatonViterbi::operator()(const Walk& walk, const PathOutput& out) {
  if (walk.trivial()) return walk.trivial_score();
  return walk.emissions.dtype == DType::kFloat64 ? find_best_path(std::get<1>(*scratch_), walk, out)
                                                 : find_best_path(std::get<0>(*scratch_), walk, out);
}

struct BaumWelch::Scratch : std::tuple<Summation<float>, Summation<double>> {};

BaumWelch::BaumWelch() : scratch_(std::make_unique<Scratch>()) {}
BaumWelch::~BaumWelch() = default;

double BaumWelch::operator()(const Walk& walk, const OccupancyOutput* out, bool logs) {
  if (walk.trivial()) return walk.trivial_score();
  return walk.emissions.dtype == DType::kFloat64 ? std::get<1>(*scratch_).run(walk, out, logs)
                                                 : std::get<0>(*scratch_).run(walk, out, logs);
}

}  // namespace alignd::cpu
