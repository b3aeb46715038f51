// The searches for a transcript's words and phones, which run on the CPU.
#include <cmath>

#include "bindings/tensors.h"
#include "cpu/phone_lattice.h"
#include "cpu/word_graph.h"

namespace alignd::bindings {
namespace {

// Far from overflow, even when a block of frames is added up.
constexpr float kLargestScore = 1e30;

template <class T>
std::span<const T> values(const Tensor& tensor, const char* name, ScalarType type) {
  require(tensor.is_cpu() && tensor.scalar_type() == type && tensor.is_contiguous(), name,
          " must be contiguous, on the CPU, and float32 for scores and costs or else int32");
  require(tensor.numel() <= INT32_MAX / 2 || type == ScalarType::Float, name, " is too large");
  return {pointer<const T>(tensor), size_t(tensor.numel())};
}

// Returns the number of nodes.
int32_t check_edges(std::span<const cpu::WordEdge> edges, std::span<const float> costs, int64_t labels) {
  require(costs.size() == edges.size(), "there are ", std::ssize(edges), " edges, but ", std::ssize(costs),
          " costs");
  int64_t spelt = 0;
  int32_t last = 0;
  for (int64_t i = 0; i < std::ssize(edges); ++i) {
    const cpu::WordEdge e = edges[i];
    require(e.from >= (i ? edges[i - 1].from : 0), "edge ", i, " is out of order");
    require(e.length >= 0 && e.to >= e.from && (e.length > 0 || e.to > e.from) && e.to <= std::ssize(edges),
            "edge ", i, " leads from node ", e.from, " to node ", e.to, " with ", e.length,
            " labels, which cannot be");
    require(std::abs(costs[i]) < kLargestScore / edges.size(), "the cost of edge ", i,
            " is not finite, or too large");
    spelt += e.length;
    last = std::max(last, e.to);
  }
  require(spelt == labels, "the edges have ", spelt, " labels, but ", labels, " were given");
  return last + 1;
}

template <class T>
Tensor as_tensor(const Tensor& place, const std::vector<T>& list, ScalarType type = ScalarType::Int) {
  const Tensor tensor = empty_like(place, {std::ssize(list)}, type);
  std::copy(list.begin(), list.end(), pointer<T>(tensor));
  return tensor;
}

cpu::FrameScores read_scores(const Tensor& scores) {
  require_axes(scores, "scores", 2, "(frames, classes)");
  const int64_t frames = scores.size(0), classes = read_emissions(scores, "scores", 0).classes;
  const auto all = values<float>(scores, "scores", ScalarType::Float);
  int32_t usable = 1;
  for (const float score : all) usable &= score < kLargestScore;
  require(usable, "scores holds NaN, or values near +inf");
  return {all.data(), frames, classes};
}

// The rows of an int32 table of three columns.
template <class Row>
std::span<const Row> read_rows(const Tensor& tensor, const char* name) {
  require(tensor.dim() == 2 && tensor.size(1) == 3, name, " must have the shape (", name, ", 3)");
  const auto table = values<int32_t>(tensor, name, ScalarType::Int);
  return {reinterpret_cast<const Row*>(table.data()), table.size() / 3};
}

std::tuple<double, bool, Tensor, Tensor> search_word_graph(Tensor scores, Tensor edges, Tensor costs,
                                                           Tensor labels, int64_t blank,
                                                           int64_t first_looping, int64_t exact_cells,
                                                           Tensor stop, bool parts_repeats, double pace) {
  require(pace > 0 && pace <= 1, "pace must be above 0 and at most 1");
  const cpu::FrameScores frames = read_scores(scores);
  const auto list = read_rows<cpu::WordEdge>(edges, "edges");
  require(stop.is_cpu() && stop.scalar_type() == ScalarType::Bool && stop.numel() == 1,
          "stop must be one bool");
  const int64_t classes = frames.classes;
  require(blank >= 0 && blank < classes, "blank is ", blank, ", but there are ", classes, " classes");

  const auto prices = values<float>(costs, "costs", ScalarType::Float);
  const auto spelt = values<int32_t>(labels, "labels", ScalarType::Int);
  for (int64_t j = 0; j < std::ssize(spelt); ++j) {
    require(spelt[j] >= 0 && spelt[j] < classes && spelt[j] != blank, "label ", j, " is ", spelt[j],
            ", which is the blank or not one of the ", classes, " classes");
  }
  const cpu::WordGraph graph{list,           prices.data(),
                             spelt,          check_edges(list, prices, spelt.size()),
                             int32_t(blank), int32_t(std::clamp<int64_t>(first_looping, 0, classes)),
                             parts_repeats,  float(pace)};
  const cpu::GraphPath path = cpu::search_graph(graph, frames, exact_cells, pointer<uint8_t>(stop));
  return {path.score, path.exact, as_tensor(scores, path.edges), as_tensor(scores, path.spans)};
}

void check_lattice(const cpu::PhoneLattice& lattice, cpu::FrameScores scores) {
  int64_t pronunciations = 0, phones = 0;
  for (int64_t w = 0; w < std::ssize(lattice.words); ++w) {
    const cpu::LatticeWord word = lattice.words[w];
    require(0 <= word.begin && word.begin <= word.end && word.end <= scores.frames && word.pronunciations > 0,
            "word ", w, " has the frames ", word.begin, " to ", word.end, " of ", scores.frames, " and ",
            word.pronunciations, " pronunciations, which cannot be");
    pronunciations += word.pronunciations;
  }
  require(pronunciations == std::ssize(lattice.lengths), "the words have ", pronunciations,
          " pronunciations, but ", std::ssize(lattice.lengths), " were given");
  for (int64_t p = 0; p < pronunciations; ++p) {
    require(lattice.lengths[p] > 0 && std::abs(lattice.costs[p]) < kLargestScore, "pronunciation ", p,
            " has no phones, or a cost that is not finite");
    phones += lattice.lengths[p];
  }
  require(phones == std::ssize(lattice.phones), "the pronunciations have ", phones, " phones, but ",
          std::ssize(lattice.phones), " were given");
  for (const cpu::PhoneStates& states : lattice.phones) {
    for (const int32_t state : states) {
      require(state >= 0 && state < scores.classes, "a phone has the state ", state, ", but there are ",
              scores.classes, " classes");
    }
  }
}

std::tuple<double, Tensor, Tensor, Tensor, Tensor> time_phones(Tensor scores, Tensor words, Tensor lengths,
                                                               Tensor costs, Tensor phones, int64_t pause,
                                                               double pause_cost, double skip_cost,
                                                               double scale, int64_t reach) {
  const cpu::FrameScores frames = read_scores(scores);
  require(pause >= 0 && pause < frames.classes, "pause is ", pause, ", but there are ", frames.classes,
          " classes");
  require(pause_cost > -kLargestScore && skip_cost > -kLargestScore,
          "pause_cost and skip_cost must be numbers");
  require(scale >= 1e-6 && scale <= 1e6 && reach >= 0,
          "scale must be from 1e-6 to 1e6, and reach not negative");
  require(costs.numel() == lengths.numel(), "there are ", lengths.numel(), " pronunciations, but ",
          costs.numel(), " costs");
  const cpu::PhoneLattice lattice{read_rows<cpu::LatticeWord>(words, "words"),
                                  values<int32_t>(lengths, "lengths", ScalarType::Int),
                                  values<float>(costs, "costs", ScalarType::Float).data(),
                                  read_rows<cpu::PhoneStates>(phones, "phones"),
                                  int32_t(pause),
                                  float(pause_cost),
                                  float(skip_cost),
                                  float(scale),
                                  int32_t(std::min(reach, frames.frames))};
  check_lattice(lattice, frames);
  const cpu::PhonePath path = cpu::time_phones(lattice, frames);
  return {path.score, as_tensor(scores, path.choices), as_tensor(scores, path.spans),
          as_tensor(scores, path.scores, ScalarType::Float),
          as_tensor(scores, path.means, ScalarType::Double)};
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("search_word_graph", TORCH_BOX(&search_word_graph));
  library.impl("time_phones", TORCH_BOX(&time_phones));
}

}  // namespace alignd::bindings
