// The edit distance ops on the CPU.
#include "bindings/threads.h"
#include "bindings/token_pairs.h"
#include "cpu/edit_distance.h"

namespace alignd::bindings {
namespace {

double pair_cost(double n, double m) { return 5 * (n + m) + n * m / 32; }

Tensor edit_distance(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  const TokenPairs pairs(a, a_len, b, b_len);
  const Tensor result = empty_like(a, {pairs.size()}, ScalarType::Int);
  int32_t* distances = pointer<int32_t>(result);
  for_each_item<cpu::EditDistance>(
      pairs.size(), [&](int64_t i) { return pair_cost(pairs.a(i).size(), pairs.b(i).size()); },
      [&](cpu::EditDistance& kernel, int64_t i) {
        distances[i] = int32_t(kernel.distance(pairs.a(i), pairs.b(i)));
      });
  return result;
}

// Runs align(kernel, i, edits) on every pair. Returns the counts, and all edits one pair after another.
template <class Cost, class Align>
std::tuple<Tensor, Tensor> align_all(const Tensor& place, int64_t count, bool with_edits, Cost cost,
                                     Align align) {
  const Tensor counts = empty_like(place, {count, 4}, ScalarType::Long);
  auto* rows = pointer<cpu::EditCounts>(counts);
  std::vector<std::vector<Edit>> lists(with_edits ? count : 0);
  for_each_item<cpu::EditDistance>(count, cost, [&](cpu::EditDistance& kernel, int64_t i) {
    rows[i] = align(kernel, i, with_edits ? &lists[i] : nullptr);
  });
  int64_t total = 0;
  for (const auto& list : lists) total += list.size();
  const Tensor edits = empty_like(place, {total}, ScalarType::Byte);
  Edit* next = pointer<Edit>(edits);
  for (const auto& list : lists) next = std::copy(list.begin(), list.end(), next);
  return {counts, edits};
}

std::tuple<Tensor, Tensor> align_tokens(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  const TokenPairs pairs(a, a_len, b, b_len);
  return align_all(
      a, pairs.size(), true, [&](int64_t i) { return pair_cost(pairs.a(i).size(), pairs.b(i).size()); },
      [&](cpu::EditDistance& kernel, int64_t i, auto* edits) {
        return kernel.align(pairs.a(i), pairs.b(i), edits);
      });
}

// Every text ends with a zero byte.
std::vector<std::string_view> split_texts(const Tensor& bytes, const char* name) {
  require(bytes.is_cpu() && bytes.scalar_type() == ScalarType::Byte && bytes.is_contiguous(), name,
          " must be contiguous bytes on the CPU");
  std::vector<std::string_view> texts;
  for (std::string_view rest(pointer<const char>(bytes), bytes.numel()); !rest.empty();) {
    const size_t size = rest.find('\0');
    require(size != rest.npos, name, " must end with a zero byte");
    require(size <= kLongestEditInput, "a text has ", int64_t(size), " bytes; the most is ",
            kLongestEditInput);
    texts.push_back(rest.substr(0, size));
    rest.remove_prefix(size + 1);
  }
  return texts;
}

std::tuple<Tensor, Tensor> align_texts(Tensor references, Tensor hypotheses, bool by_character,
                                       bool with_edits) {
  const auto a = split_texts(references, "references"), b = split_texts(hypotheses, "hypotheses");
  require(a.size() == b.size(), "there are ", std::ssize(a), " references, but ", std::ssize(b),
          " hypotheses");
  const cpu::Unit unit = by_character ? cpu::Unit::kChar : cpu::Unit::kWord;
  const double tokens_per_byte = by_character ? 1 : 0.2;
  return align_all(
      references, a.size(), with_edits,
      [&](int64_t i) { return pair_cost(a[i].size() * tokens_per_byte, b[i].size() * tokens_per_byte); },
      [&](cpu::EditDistance& kernel, int64_t i, auto* edits) {
        return kernel.align(a[i], b[i], unit, edits);
      });
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("edit_distance", TORCH_BOX(&edit_distance));
  library.impl("align_tokens", TORCH_BOX(&align_tokens));
  library.impl("align_texts", TORCH_BOX(&align_texts));
}

}  // namespace alignd::bindings
