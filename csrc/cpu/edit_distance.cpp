// Sets a pair's common prefix and suffix aside, numbers the symbols between them, and hands those to
// Levenshtein. The distance alone of a short pair comes from LastColumn.
#include "cpu/edit_distance.h"

#include <tuple>

#include "cpu/interner.h"
#include "cpu/last_column.h"
#include "cpu/levenshtein.h"
#include "cpu/row_reader.h"
#include "cpu/words.h"

namespace alignd::cpu {

struct EditDistance::Scratch {
  // What remains of each side between the common ends.
  struct Middle {
    int64_t prefix, suffix, n, m;
  };

  // Leaves `levenshtein` ready for the middle, unless one side of it is empty.
  template <class List>
  Middle prepare(const List& a, const List& b) {
    int64_t prefix = 0, n = a.size(), m = b.size();
    while (prefix < n && prefix < m && a[prefix] == b[prefix]) ++prefix;
    while (prefix < n && prefix < m && a[n - 1] == b[m - 1]) --n, --m;
    const Middle middle{prefix, int64_t(a.size()) - n, n - prefix, m - prefix};
    if (middle.n > 0 && middle.m > 0) {
      auto& symbols = std::get<Interner<std::remove_cvref_t<decltype(a[0])>>>(interners);
      int32_t *rows = numbers.reserve(middle.n + middle.m), *columns = rows + middle.n;
      symbols.reset(middle.n);
      for (int64_t i = 0; i < middle.n; ++i) rows[i] = symbols.add(a[prefix + i]);
      for (int64_t j = 0; j < middle.m; ++j) columns[j] = symbols.find(b[prefix + j]);
      levenshtein.reset({rows, columns}, {columns, columns + middle.m}, symbols.size() + 1);
    }
    return middle;
  }

  template <class List>
  EditCounts align(const List& reference, const List& hypothesis, std::vector<Edit>* edits) {
    const auto [prefix, suffix, n, m] = prepare(reference, hypothesis);
    EditCounts counts{};
    const auto emit = [&](Edit edit, int64_t times) {
      counts[int(edit)] += times;
      if (edits) edits->insert(edits->end(), times, edit);
    };
    const size_t first = edits ? edits->size() : 0;
    emit(Edit::kHit, suffix);
    if (n > 0 && m > 0) {
      levenshtein.trace<Levenshtein::Ties::kSubstitutionThenInsertion>([&](Edit edit) {
        ++counts[int(edit)];
        if (edits) edits->push_back(edit);
      });
    } else {
      emit(n > 0 ? Edit::kDeletion : Edit::kInsertion, n + m);
    }
    emit(Edit::kHit, prefix);
    if (edits) std::reverse(edits->begin() + first, edits->end());
    return counts;
  }

  Words reference_words, hypothesis_words;
  std::tuple<Interner<int64_t>, Interner<Word>> interners;
  Buffer<int32_t> numbers;
  Levenshtein levenshtein;
  RowReader<int64_t> left, right;
  LastColumn last_column;
};

EditDistance::EditDistance() : scratch_(std::make_unique<Scratch>()) {}
EditDistance::~EditDistance() = default;

int64_t EditDistance::distance(const IntegerRow& left, const IntegerRow& right) {
  constexpr size_t kShort = 512;  // the first band would cover most of the table
  const auto a = scratch_->left(left), b = scratch_->right(right);
  if (std::max(a.size(), b.size()) <= kShort)
    return a.size() < b.size() ? scratch_->last_column.distance(b, a) : scratch_->last_column.distance(a, b);
  const Scratch::Middle middle = scratch_->prepare(a, b);
  return middle.n > 0 && middle.m > 0 ? scratch_->levenshtein.distance() : middle.n + middle.m;
}

EditCounts EditDistance::align(const IntegerRow& reference, const IntegerRow& hypothesis,
                               std::vector<Edit>* edits) {
  return scratch_->align(scratch_->left(reference), scratch_->right(hypothesis), edits);
}

EditCounts EditDistance::align(std::string_view reference, std::string_view hypothesis, Unit unit,
                               std::vector<Edit>* edits) {
  Words &a = scratch_->reference_words, &b = scratch_->hypothesis_words;
  a.split(reference);
  b.split(hypothesis);
  return unit == Unit::kWord ? scratch_->align(a, b, edits)
                             : scratch_->align(a.characters(), b.characters(), edits);
}

}  // namespace alignd::cpu
