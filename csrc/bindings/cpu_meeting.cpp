// The ops that score meetings.
#include "bindings/tensors.h"
#include "bindings/threads.h"
#include "cpu/edit_distance.h"
#include "cpu/meeting.h"

namespace alignd::bindings {
namespace {

using cpu::meeting::Interval;
using cpu::meeting::Words;

// Sequences of words that lie one after another in `symbols` and `times`.
class Streams {
 public:
  Streams(const Tensor& symbols, const Tensor& times, const Tensor& lengths)
      : symbols_(symbols, "symbols"), times_(on_host(times, ScalarType::Double)) {
    const int64_t total = symbols.numel();
    require(total <= kLargestAxis, "there are ", total, " words; the most is ", kLargestAxis);
    require(times.dim() == 2 && times.size(0) == total && times.size(1) == 2, "times must have the shape (",
            total, ", 2)");
    const std::span intervals(pointer<const Interval>(times_), total);
    const Integers counts(lengths, "lengths");
    int64_t start = 0;
    for (const int64_t length : counts.values()) {
      require(length >= 0 && length <= total - start, "lengths must add up to the ", total, " words");
      each.push_back({symbols_.values().subspan(start, length), intervals.subspan(start, length)});
      start += length;
    }
    require(start == total, "lengths must add up to the ", total, " words");
  }

  std::vector<Words> each;

 private:
  Integers symbols_;
  Tensor times_;
};

IntegerRow untimed(Words words) { return {words.symbols.data(), words.size(), 1, true}; }

template <class T>
Tensor tensor_of(const Tensor& place, const std::vector<T>& values, ScalarType type) {
  const Tensor tensor = empty_like(place, {std::ssize(values)}, type);
  std::copy(values.begin(), values.end(), pointer<T>(tensor));
  return tensor;
}

Tensor stream_distances(Tensor a, Tensor a_times, Tensor a_len, Tensor b, Tensor b_times, Tensor b_len,
                        bool timed) {
  const Streams said(a, a_times, a_len), heard(b, b_times, b_len);
  const int64_t rows = said.each.size(), columns = heard.each.size();
  const Tensor result = empty_like(a, {rows, columns}, ScalarType::Long);
  int64_t* distances = pointer<int64_t>(result);
  for_each_item<cpu::EditDistance>(
      rows * columns,
      [&](int64_t i) { return 50.0 * (said.each[i / columns].size() + heard.each[i % columns].size()); },
      [&](cpu::EditDistance& kernel, int64_t i) {
        const Words x = said.each[i / columns], y = heard.each[i % columns];
        distances[i] = timed ? cpu::meeting::align(x, y, nullptr) : kernel.distance(untimed(x), untimed(y));
      });
  return result;
}

Tensor timed_edits(Tensor a, Tensor a_times, Tensor a_len, Tensor b, Tensor b_times, Tensor b_len) {
  const Streams said(a, a_times, a_len), heard(b, b_times, b_len);
  require(said.each.size() == 1 && heard.each.size() == 1, "each side must be one stream");
  std::vector<Edit> edits;
  cpu::meeting::align(said.each[0], heard.each[0], &edits);
  return tensor_of(a, edits, ScalarType::Byte);
}

Tensor combine_segments(Tensor a, Tensor a_times, Tensor a_len, Tensor b, Tensor b_times, Tensor b_len) {
  const Streams said(a, a_times, a_len), heard(b, b_times, b_len);
  require(!heard.each.empty(), "there must be a stream");
  require(cpu::meeting::combination_work(said.each, heard.each).bytes < 0x1p40, "the search is too large");
  return tensor_of(a, cpu::meeting::combine(said.each, heard.each), ScalarType::Long);
}

Tensor meeting_work(Tensor a, Tensor a_times, Tensor a_len, Tensor b, Tensor b_times, Tensor b_len,
                    bool combine) {
  const Streams said(a, a_times, a_len), heard(b, b_times, b_len);
  cpu::meeting::Work work;
  if (combine) work = cpu::meeting::combination_work(said.each, heard.each);
  for (size_t i = 0; !combine && i < said.each.size(); ++i) {
    cpu::throw_if_stopped();
    for (const Words stream : heard.each) {
      const auto [cells, bytes] = cpu::meeting::alignment_work(said.each[i], stream);
      work = {work.cells + cells, std::max(work.bytes, bytes)};
    }
  }
  return tensor_of(a, std::vector{work.cells, work.bytes}, ScalarType::Double);
}

}  // namespace

STABLE_TORCH_LIBRARY_IMPL(alignd, CPU, library) {
  library.impl("stream_distances", TORCH_BOX(&stream_distances));
  library.impl("timed_edits", TORCH_BOX(&timed_edits));
  library.impl("combine_segments", TORCH_BOX(&combine_segments));
  library.impl("meeting_work", TORCH_BOX(&meeting_work));
}

}  // namespace alignd::bindings
