// The word graph search, which runs on the CPU.
#include <cmath>

#include "bindings/tensors.h"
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

Tensor as_tensor(const Tensor& place, const std::vector<int32_t>& list) {
  const Tensor tensor = empty_like(place, {std::ssize(list)}, ScalarType::Int);
  std::copy(list.begin(), list.end(), pointer<int32_t>(tensor));
  return tensor;
}

std::tuple<double, bool, Tensor, Tensor> search_word_graph(Tensor scores, Tensor edges, Tensor costs,
                                                           Tensor labels, int64_t blank,
                                                           int64_t first_looping, int64_t exact_cells,
                                                           Tensor stop) {
  require_axes(scores, "scores", 2, "(frames, classes)");
  require(edges.dim() == 2 && edges.size(1) == 3, "edges must have the shape (edges, 3)");
  require(stop.is_cpu() && stop.scalar_type() == ScalarType::Bool && stop.numel() == 1,
          "stop must be one bool");
  const int64_t frames = scores.size(0), classes = read_emissions(scores, "scores", 0).classes;
  const auto all = values<float>(scores, "scores", ScalarType::Float);
  bool usable = true;
  for (const float score : all) usable &= score < kLargestScore;
  require(usable, "scores holds NaN, or values near +inf");
  require(blank >= 0 && blank < classes, "blank is ", blank, ", but there are ", classes, " classes");

  const auto table = values<int32_t>(edges, "edges", ScalarType::Int);
  const std::span list{reinterpret_cast<const cpu::WordEdge*>(table.data()), table.size() / 3};
  const auto prices = values<float>(costs, "costs", ScalarType::Float);
  const auto spelt = values<int32_t>(labels, "labels", ScalarType::Int);
  for (int64_t j = 0; j < std::ssize(spelt); ++j) {
    require(spelt[j] >= 0 && spelt[j] < classes && spelt[j] != blank, "label ", j, " is ", spelt[j],
            ", which is the blank or not one of the ", classes, " classes");
  }
  const cpu::WordGraph graph{list,           prices.data(),
                             spelt,          check_edges(list, prices, spelt.size()),
                             int32_t(blank), int32_t(std::clamp<int64_t>(first_looping, 0, classes))};
  const cpu::GraphPath path =
      cpu::search_graph(graph, {all.data(), frames, classes}, exact_cells, pointer<uint8_t>(stop));
  return {path.score, path.exact, as_tensor(scores, path.edges), as_tensor(scores, path.spans)};
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("search_word_graph", TORCH_BOX(&search_word_graph));
}

}  // namespace alignd::bindings
