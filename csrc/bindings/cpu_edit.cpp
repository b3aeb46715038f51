// The edit distance ops on the CPU.
#include "bindings/threads.h"
#include "bindings/token_pairs.h"
#include "cpu/edit_distance.h"
#include "cpu/edit_rows.h"
#include "cpu/scorer.h"

namespace alignd::bindings {
namespace {

double pair_cost(double n, double m) { return 5 * (n + m) + n * m / 32; }

Tensor edit_distance(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  const TokenPairs pairs(a, a_len, b, b_len);
  const Tensor result = empty_like(a, {pairs.size()}, ScalarType::Int);
  int32_t* distances = pointer<int32_t>(result);
  for_each_item<cpu::EditDistance>(
      pairs.size(), [&](int64_t i) { return pair_cost(pairs.a[i].length, pairs.b[i].length); },
      [&](cpu::EditDistance& kernel, int64_t i) {
        distances[i] = int32_t(kernel.distance(pairs.a[i], pairs.b[i]));
      });
  return result;
}

// Runs fill(kernel, i, row) on every row of a new int32 matrix.
template <class Cost, class Fill>
Tensor fill_rows(const Tensor& place, int64_t count, int64_t width, Cost cost, Fill fill) {
  const Tensor result = empty_like(place, {count, width}, ScalarType::Int);
  int32_t* rows = pointer<int32_t>(result);
  for_each_item<cpu::EditRows>(count, cost, [&](cpu::EditRows& kernel, int64_t i) {
    fill(kernel, i, std::span(rows + i * width, width));
  });
  return result;
}

Tensor edit_rows(Tensor a, Tensor a_len, Tensor b, Tensor b_len) {
  const TokenPairs pairs(a, a_len, b, b_len);
  return fill_rows(
      a, pairs.size(), pairs.b.width() + 1,
      [&](int64_t i) { return pair_cost(pairs.a[i].length, pairs.b[i].length); },
      [&](cpu::EditRows& kernel, int64_t i, auto row) { kernel.whole(pairs.a[i], pairs.b[i], row); });
}

Tensor edit_step(Tensor last_row, Tensor a, Tensor a_n, Tensor a_ended, Tensor b, Tensor b_len) {
  const StepArguments arguments(last_row, a, false, a_n, a_ended, b, b_len);
  const Steps steps = arguments.steps();
  return fill_rows(
      last_row, steps.size, last_row.size(1), [&](int64_t i) { return 20.0 + steps.b_lengths[i]; },
      [&](cpu::EditRows& kernel, int64_t i, auto row) { kernel.step(steps, i, row); });
}

Tensor edit_reduce(Tensor last_row, Tensor a, Tensor a_n, Tensor a_ended, Tensor b, Tensor b_len,
                   bool optimal_completion, std::optional<int64_t> blank) {
  const StepArguments arguments(last_row, a, true, a_n, a_ended, b, b_len);
  const Steps steps = arguments.steps();
  const Reduction reduction = read_reduction(optimal_completion, blank);
  const int64_t candidates = a.size(1);
  return fill_rows(
      last_row, steps.size, candidates, [&](int64_t i) { return 20 + steps.b_lengths[i] + candidates / 2.0; },
      [&](cpu::EditRows& kernel, int64_t i, auto results) { kernel.reduce(steps, reduction, i, results); });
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
      a, pairs.size(), true, [&](int64_t i) { return pair_cost(pairs.a[i].length, pairs.b[i].length); },
      [&](cpu::EditDistance& kernel, int64_t i, auto* edits) {
        return kernel.align(pairs.a[i], pairs.b[i], edits);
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

auto split_pairs(const Tensor& references, const Tensor& hypotheses) {
  std::pair sides{split_texts(references, "references"), split_texts(hypotheses, "hypotheses")};
  require(sides.first.size() == sides.second.size(), "there are ", std::ssize(sides.first),
          " references, but ", std::ssize(sides.second), " hypotheses");
  return sides;
}

std::tuple<Tensor, Tensor> align_texts(Tensor references, Tensor hypotheses, bool by_character,
                                       bool with_edits) {
  std::vector<std::string_view> a, b;
  std::tie(a, b) = split_pairs(references, hypotheses);
  const cpu::Unit unit = by_character ? cpu::Unit::kChar : cpu::Unit::kWord;
  const double tokens_per_byte = by_character ? 1 : 0.2;
  return align_all(
      references, a.size(), with_edits,
      [&](int64_t i) { return pair_cost(a[i].size() * tokens_per_byte, b[i].size() * tokens_per_byte); },
      [&](cpu::EditDistance& kernel, int64_t i, auto* edits) {
        return kernel.align(a[i], b[i], unit, edits);
      });
}

// Returns each pair's counts, each pair's number of steps, and all steps one pair after another.
std::tuple<Tensor, Tensor, Tensor> score_texts(Tensor references, Tensor hypotheses, bool by_character,
                                               int64_t scoring, bool merge_compounds, bool markup,
                                               bool fragments, bool with_steps) {
  std::vector<std::string_view> a, b;
  std::tie(a, b) = split_pairs(references, hypotheses);
  require(scoring >= 0 && scoring <= int64_t(cpu::wer::Scoring::kSclite), "scoring is ", scoring);
  require(!(merge_compounds && markup), "merge_compounds and markup cannot be combined");
  require(!by_character || !(merge_compounds || markup), "merge_compounds and markup work on words");
  require(markup || !fragments, "fragments needs markup");
  const cpu::wer::Method method{by_character ? cpu::Unit::kChar : cpu::Unit::kWord,
                                cpu::wer::Scoring(scoring), merge_compounds, markup, fragments};
  const int64_t count = a.size();
  const Tensor counts = empty_like(references, {count, 4}, ScalarType::Long);
  const Tensor lengths = empty_like(references, {count}, ScalarType::Long);
  auto* rows = pointer<cpu::EditCounts>(counts);
  auto* sizes = pointer<int64_t>(lengths);
  std::vector<std::vector<cpu::wer::Step>> lists(with_steps ? count : 0);
  for_each_item<cpu::wer::Scorer>(
      count, [&](int64_t i) { return pair_cost(a[i].size(), b[i].size()); },
      [&](cpu::wer::Scorer& scorer, int64_t i) {
        const auto steps = scorer.align(a[i], b[i], method);
        rows[i] = cpu::wer::count_edits(steps);
        sizes[i] = with_steps ? steps.size() : 0;
        if (with_steps) lists[i].assign(steps.begin(), steps.end());
      });
  const Tensor steps = empty_like(references, {std::reduce(sizes, sizes + count), 5}, ScalarType::Int);
  auto* next = pointer<cpu::wer::Step>(steps);
  for (const auto& list : lists) next = std::copy(list.begin(), list.end(), next);
  return {counts, lengths, steps};
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("edit_distance", TORCH_BOX(&edit_distance));
  library.impl("edit_rows", TORCH_BOX(&edit_rows));
  library.impl("edit_step", TORCH_BOX(&edit_step));
  library.impl("edit_reduce", TORCH_BOX(&edit_reduce));
  library.impl("align_tokens", TORCH_BOX(&align_tokens));
  library.impl("align_texts", TORCH_BOX(&align_texts));
  library.impl("score_texts", TORCH_BOX(&score_texts));
}

}  // namespace alignd::bindings
