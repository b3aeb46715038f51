// The ops behind alignd_ops.k2, which run on the CPU. A batch of acceptors is the four lists of
// cpu::Acceptors.
#include "bindings/tensors.h"
#include "bindings/threads.h"
#include "cpu/acceptors.h"
#include "cpu/list_sorter.h"

namespace alignd::bindings {
namespace {

std::span<const int32_t> read_list(const Tensor& tensor) {
  require(tensor.is_cpu() && tensor.scalar_type() == ScalarType::Int && tensor.is_contiguous() &&
              tensor.dim() == 1,
          "row splits, states and labels must be contiguous int32 lists on the CPU");
  return {pointer<const int32_t>(tensor), size_t(tensor.numel())};
}

bool is_split_of(std::span<const int32_t> splits, int64_t count) {
  return !splits.empty() && splits[0] == 0 && splits.back() == count && std::ranges::is_sorted(splits);
}

void check_acceptor(const cpu::Acceptors& all, int64_t i, const char* name) {
  const int32_t last = all.states(i) - 1, *first_arcs = all.first_arcs(i);
  if (last < 0) return;
  require(last > 0, "automaton ", i, " of ", name, " has one state, but the start cannot be final");
  require(first_arcs[last] == first_arcs[last + 1], "arc ", first_arcs[last], " of ", name,
          " leaves the final state, ", last);
  const auto is_wrong = [&](int32_t arc) {
    const int32_t to = all.destinations[arc], label = all.labels[arc];
    return (uint32_t(to) > uint32_t(last)) | ((label == -1) != (to == last));
  };
  int wrong = 0;
  for (int32_t arc = first_arcs[0]; arc < first_arcs[last]; ++arc) wrong |= is_wrong(arc);
  for (int32_t arc = first_arcs[0]; wrong; ++arc) {
    require(!is_wrong(arc), "arc ", arc, " of ", name, " has the label ", all.labels[arc],
            " and enters state ", all.destinations[arc], ", but the states are 0 to ", last,
            " and exactly the arcs labelled -1 must enter the last");
  }
}

cpu::Acceptors read_acceptors(const std::vector<Tensor>& lists, const char* name) {
  require(lists.size() == 4, name, " must be four lists");
  const auto destinations = read_list(lists[2]), labels = read_list(lists[3]);
  const cpu::Acceptors all{read_list(lists[0]), read_list(lists[1]), destinations.data(), labels.data()};
  require(is_split_of(all.state_splits, std::ssize(all.arc_splits) - 1) &&
              is_split_of(all.arc_splits, labels.size()) && labels.size() == destinations.size(),
          "the row splits of ", name, " do not fit its states and arcs");
  for (int64_t i = 0; i < all.size(); ++i) check_acceptor(all, i, name);
  return all;
}

void check_acceptors(std::vector<Tensor> lists) { read_acceptors(lists, "the Fsa"); }

// The four lists of the products, then each arc's origin in `a` and in `b`.
std::vector<Tensor> pack(const std::vector<cpu::Product>& products, const int32_t* a_labels,
                         const Tensor& place) {
  int64_t states = 0, arcs = 0;
  for (const cpu::Product& product : products)
    states += product.first_arcs.size(), arcs += product.arcs.size();
  require(std::max(states, arcs) < INT32_MAX, "the products have ", states, " states and ", arcs,
          " arcs, too many to number in int32");
  std::vector<Tensor> lists;
  for (const int64_t size : {std::ssize(products) + 1, states + 1, arcs, arcs, arcs, arcs}) {
    lists.push_back(empty_like(place, {size}, ScalarType::Int));
  }
  const auto list = [&](int n) { return pointer<int32_t>(lists[n]); };
  int32_t *state_splits = list(0), *arc_splits = list(1), *destinations = list(2), *labels = list(3);
  int32_t *a_map = list(4), *b_map = list(5), state = 0, arc = 0;
  for (const cpu::Product& product : products) {
    *state_splits++ = state;
    for (const int32_t first : product.first_arcs) arc_splits[state++] = arc + first;
    for (const auto [destination, a_arc, b_arc] : product.arcs) {
      destinations[arc] = destination;
      labels[arc] = a_labels[a_arc];
      a_map[arc] = a_arc;
      b_map[arc++] = b_arc;
    }
  }
  *state_splits = state;
  arc_splits[state] = arc;
  return lists;
}

std::vector<Tensor> intersect_acceptors(std::vector<Tensor> a_lists, std::vector<Tensor> b_lists,
                                        Tensor b_to_a_map, bool sorted_match_a) {
  const cpu::Acceptors a = read_acceptors(a_lists, "a_fsas"), b = read_acceptors(b_lists, "b_fsas");
  const auto partners = read_lengths(b_to_a_map, "b_to_a_map", b.size(), a.size() - 1);
  const int32_t unsorted = cpu::first_unsorted_arc(a);
  require(unsorted < 0 || !sorted_match_a, "sorted_match_a is set, but arc ", unsorted,
          " of a_fsas is out of order; arc_sort sorts them");
  const cpu::SortedArcs a_arcs(a, unsorted < 0), b_arcs(b, cpu::first_unsorted_arc(b) < 0);
  std::vector<cpu::Product> products(b.size());
  for_each_item<cpu::Intersector>(
      b.size(), [&](int64_t i) { return 30.0 * b.arcs(i); },
      [&](cpu::Intersector& kernel, int64_t i) { products[i] = kernel.run(a_arcs, partners[i], b_arcs, i); });
  return pack(products, a.labels, a_lists[0]);
}

std::tuple<Tensor, Tensor> acceptor_totals(Tensor scores, std::vector<Tensor> lists, bool log_semiring) {
  const cpu::Acceptors all = read_acceptors(lists, "the Fsa");
  const int64_t arcs = all.arc_splits.back();
  require(scores.dim() == 1 && scores.numel() == arcs, "there are ", arcs, " arcs, but ", scores.numel(),
          " scores");
  const Tensor wide = on_host(scores, ScalarType::Double);
  const Tensor totals = empty_like(wide, {all.size()}, ScalarType::Double);
  const Tensor shares = empty_like(wide, {arcs}, ScalarType::Double);
  double *in = pointer<double>(wide), *total = pointer<double>(totals), *share = pointer<double>(shares);
  for_each_item<int>(
      all.size(), [&](int64_t i) { return 30.0 * all.arcs(i); },
      [&](int, int64_t i) {
        require(cpu::total_score(all, i, in, log_semiring, total[i], share), "automaton ", i,
                " has a cycle, and only acyclic automata have total scores");
      });
  return {totals, shares};
}

Tensor ragged_argsort(Tensor values, Tensor row_splits, bool descending) {
  const auto splits = read_list(row_splits);
  require(values.dim() == 1 && is_split_of(splits, values.numel()), "the row splits do not fit the values");
  const bool real = values.scalar_type() == ScalarType::Double;
  require(real || values.scalar_type() == ScalarType::Long, "values must be int64 or float64");
  const Tensor list = on_host(values, values.scalar_type());
  const Tensor result = empty_like(list, {list.numel()}, ScalarType::Int);
  const void* data = list.data_ptr();
  int32_t* order = pointer<int32_t>(result);
  for_each_item<cpu::ListSorter>(
      std::ssize(splits) - 1, [&](int64_t i) { return 20.0 * (splits[i + 1] - splits[i]); },
      [&](cpu::ListSorter& sorter, int64_t i) {
        if (real)
          return sorter.run(static_cast<const double*>(data), splits[i], splits[i + 1], descending, order);
        sorter.run(static_cast<const int64_t*>(data), splits[i], splits[i + 1], descending, order);
      });
  return result;
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("check_acceptors", TORCH_BOX(&check_acceptors));
  library.impl("intersect_acceptors", TORCH_BOX(&intersect_acceptors));
  library.impl("acceptor_totals", TORCH_BOX(&acceptor_totals));
  library.impl("ragged_argsort", TORCH_BOX(&ragged_argsort));
}

}  // namespace alignd::bindings
