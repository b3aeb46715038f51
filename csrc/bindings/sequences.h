// Turns an op's arguments into checked Sequences, for either back end.
#pragma once

#include "bindings/tensors.h"
#include "common/ctc.h"

namespace alignd::bindings {

// The labels are in host memory; the emissions stay where they are.
class Sequences {
 public:
  // `targets` is (B, L), or all targets one after another.
  static Sequences padded(const Tensor& log_probs, bool time_major, const Tensor& targets,
                          const std::optional<Tensor>& input_lengths,
                          const std::optional<Tensor>& target_lengths, int64_t blank, bool label_loop) {
    const Padded matrices(log_probs, "log_probs", time_major, input_lengths, "input_lengths");
    return read(
        matrices.size(), [&](int64_t b) { return matrices[b]; }, targets, target_lengths, blank, label_loop);
  }

  // With no frames, and as many classes as there can be.
  static Sequences of_targets(const Tensor& targets, const Tensor& target_lengths, int64_t blank,
                              bool label_loop) {
    require_axes(targets, "targets", 2, "(batch, labels)");
    const auto none = [](int64_t) { return Emissions{nullptr, DType::kFloat32, 0, INT32_MAX, 0, 0}; };
    return read(targets.size(0), none, targets, target_lengths, blank, label_loop);
  }

  // A row of `items` is an index into `emissions`, a number of labels, the blank, and label_loop.
  static Sequences ragged(const std::vector<Tensor>& emissions, const Tensor& targets, const Tensor& items) {
    require(items.dim() == 2 && items.size(1) == 4, "items must have the shape (batch, 4)");
    const std::vector<Emissions> sources = read_list(emissions);
    const Integers integers(targets, "targets"), table(items, "items");
    const auto labels = integers.values();
    Sequences result(items.size(0), labels.size());
    for (auto row = table.values(); !row.empty(); row = row.subspan(4)) {
      require(row[0] >= 0 && row[0] < std::ssize(sources), "an item names emissions ", row[0], " of ",
              std::ssize(sources));
      result.add(sources[row[0]], labels.subspan(result.labels_.size()), row[1], row[2], row[3] != 0);
      result.sources_.push_back(row[0]);
    }
    result.require_all_used(labels);
    return result;
  }

  static std::vector<Emissions> read_list(const std::vector<Tensor>& tensors) {
    require(!tensors.empty(), "emissions is an empty list");
    std::vector<Emissions> list;
    for (const Tensor& tensor : tensors) {
      require_axes(tensor, "emissions", 2, "(frames, classes)");
      require(tensor.device() == tensors[0].device(), "all emissions must be on one device");
      list.push_back(read_emissions(tensor, "emissions", 0));
    }
    return list;
  }

  Sequences(Sequences&&) = default;

  std::span<const Sequence> all() const { return sequences_; }
  const Sequence& operator[](int64_t b) const { return sequences_[b]; }
  int64_t size() const { return sequences_.size(); }
  int64_t label_count() const { return labels_.size(); }
  int64_t source(int64_t b) const { return sources_[b]; }

  // Says why sequence `b` got a score that is not finite.
  [[noreturn]] void refuse_score(int64_t b, double score) const {
    const Sequence& s = sequences_[b];
    int64_t repeats = 0;
    for (int64_t j = 0; s.label_loop && j < s.length; ++j) repeats += s.repeats(j);
    require(s.length + repeats <= s.emissions.frames, "sequence ", b, " has too few frames: ", s.length,
            " labels with ", repeats, " repeats need ", s.length + repeats, ", but it has ",
            s.emissions.frames);
    require(score < 0, "sequence ", b, " has NaN or +inf in log_probs");
    refuse("sequence ", b, " has no path: every alignment passes through a score of -inf");
  }

 private:
  Sequences(int64_t batch, int64_t most_labels) {
    sequences_.reserve(batch);
    labels_.reserve(most_labels);  // the sequences point into it, so it must never move
  }

  template <class Matrix>
  static Sequences read(int64_t batch, Matrix matrix, const Tensor& targets,
                        const std::optional<Tensor>& target_lengths, int64_t blank, bool label_loop) {
    const bool packed = targets.dim() == 1 && target_lengths;
    if (!packed) {
      require_axes(targets, "targets", 2, "(batch, labels)");
      require(targets.size(0) == batch, "log_probs has ", batch, " sequences, but targets has ",
              targets.size(0));
    }
    const int64_t width = targets.size(targets.dim() - 1);
    const auto lengths = read_lengths(target_lengths, "target_lengths", batch, width);
    const Integers integers(targets, "targets");
    const auto labels = integers.values();

    Sequences result(batch, labels.size());
    for (int64_t b = 0; b < batch; ++b)
      result.add(matrix(b), labels.subspan(packed ? result.labels_.size() : b * width), lengths[b], blank,
                 label_loop);
    if (packed) result.require_all_used(labels);
    return result;
  }

  void add(const Emissions& emissions, std::span<const int64_t> labels, int64_t length, int64_t blank,
           bool label_loop) {
    const int64_t b = size(), classes = emissions.classes, first = labels_.size();
    require(blank >= 0 && blank < classes, "blank is ", blank, ", but the classes are 0 to ", classes - 1);
    require(length >= 0 && length <= std::ssize(labels), "sequence ", b, " has ", length,
            " labels, but only ", std::ssize(labels), " targets are left");
    require(length <= kLargestAxis, "sequence ", b, " has ", length, " labels; the most is ", kLargestAxis);
    labels_.insert(labels_.end(), labels.begin(), labels.begin() + length);
    for (int64_t j = 0; j < length; ++j) {
      const int64_t label = labels[j];
      if (uint64_t(label) < uint64_t(classes) && label != blank && label == labels_[first + j]) continue;
      require(label != blank, "target ", j, " of sequence ", b, " is the blank, ", blank);
      refuse("target ", j, " of sequence ", b, " is ", label, ", but the classes are 0 to ", classes - 1);
    }
    sequences_.push_back({emissions, labels_.data() + first, length, int32_t(blank), label_loop});
  }

  void require_all_used(std::span<const int64_t> labels) const {
    require(labels.size() == labels_.size(), "the target lengths add up to ", label_count(),
            ", but there are ", std::ssize(labels), " targets");
  }

  std::vector<Sequence> sequences_;
  std::vector<int32_t> labels_;
  std::vector<int64_t> sources_;
};

}  // namespace alignd::bindings
