// Runs the launchers without torch, for the sanitizers: `driver INPUT OUTPUT`. driver.py has the files'
// layout.
//
// Every array is an allocation of its exact size. Nothing runs, and device memory holds nothing, until the
// launcher has returned and its host arguments are freed; so a pointer used on the wrong side shows.
#include <array>
#include <deque>
#include <fstream>
#include <iostream>

#include "cuda/kernels.h"

extern "C" const char* emulation_take_launches();

namespace {

using namespace alignd;

class Device final : public cuda::Stream {
 public:
  Device(const char* input, const char* output)
      : input_(input, std::ios::binary), output_(output, std::ios::binary) {
    input_.exceptions(std::ios::failbit);
  }

  cudaStream_t handle() const override { return &stream_; }

  std::vector<std::byte*> allocate(std::span<const int64_t> sizes) override {
    std::vector<std::byte*> regions;
    for (const int64_t size : sizes) regions.push_back(hold(std::vector<std::byte>(size, std::byte{0xff})));
    return regions;
  }

  template <class T>
  std::vector<T> read(int64_t count) {
    std::vector<T> values(count);
    input_.read(reinterpret_cast<char*>(values.data()), count * sizeof(T));
    return values;
  }
  int64_t number() { return read<int64_t>(1)[0]; }

  std::byte* hold(const std::vector<std::byte>& bytes) {
    std::byte* region = regions_.emplace_back(bytes.size(), std::byte{0xee}).data();
    cudaMemcpyAsync(region, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, handle());
    return region;
  }

  // Memory that finish() writes to the output, in the order of these calls.
  template <class T>
  T* result(int64_t count, uint8_t fill = 0xff) {
    std::byte* region = hold(std::vector<std::byte>(count * sizeof(T), std::byte{fill}));
    results_.emplace_back(region, count * sizeof(T));
    return reinterpret_cast<T*>(region);
  }

  void finish() {
    cudaStreamSynchronize(handle());
    for (const auto result : results_)
      output_.write(reinterpret_cast<const char*>(result.data()), result.size());
  }

 private:
  std::ifstream input_;
  std::ofstream output_;
  mutable CUstream_st stream_;
  std::deque<std::vector<std::byte>> regions_;
  std::vector<std::span<std::byte>> results_;
};

Emissions read_emissions(Device& device) {
  const auto [dtype, element, frames, classes] = device.read<std::array<int64_t, 4>>(1)[0];
  return {device.hold(device.read<std::byte>(frames * classes * element)),
          DType(dtype),
          frames,
          classes,
          classes,
          1};
}

int64_t real_bytes(const Emissions& emissions) { return emissions.dtype == DType::kFloat64 ? 8 : 4; }

OccupancyOutput zero_shares(Device& device, const Emissions& e) {
  return {device.result<char>(e.frames * e.classes * real_bytes(e), 0), e.classes};
}

void queue_ctc(Device& device) {
  const int64_t count = device.number();
  const bool sums = device.number();
  std::vector<std::vector<int32_t>> labels(count);
  std::vector<Sequence> batch;
  std::vector<Emissions> list;
  std::vector<int64_t> offsets{0}, element_bytes;
  for (auto& own : labels) {
    list.push_back(read_emissions(device));
    const auto [element, length, blank, loop] = device.read<std::array<int64_t, 4>>(1)[0];
    own = device.read<int32_t>(length);
    batch.push_back({list.back(), own.data(), length, int32_t(blank), loop != 0});
    offsets.push_back(offsets.back() + list.back().frames);
    element_bytes.push_back(element);
  }

  double* norms = device.result<double>(offsets.back());
  cuda::inspect(device, list, offsets, norms, device.result<Inspection>(count));
  std::vector<AlignmentOutput> alignments;
  for (int64_t b = 0; b < count; ++b) {
    const int64_t frames = list[b].frames, length = batch[b].length;
    alignments.push_back({device.result<int32_t>(frames), device.result<char>(frames * element_bytes[b]),
                          device.result<int64_t>(2 * length), device.result<double>(length),
                          norms + offsets[b]});
  }
  cuda::viterbi(device, batch, alignments, device.result<double>(count));
  if (!sums) return;

  cuda::forward(device, batch, device.result<double>(count));
  std::vector<OccupancyOutput> shares;
  for (const Emissions& emissions : list) shares.push_back(zero_shares(device, emissions));
  cuda::occupancies(device, batch, shares, device.result<double>(count));
}

// Each automaton has two walks.
void queue_walks(Device& device) {
  std::vector<Automaton> automata(device.number());
  std::vector<Walk> batch;
  for (Automaton& automaton : automata) {
    const auto [edges, states, start, end] = device.read<std::array<int64_t, 4>>(1)[0];
    automaton = {device.read<Edge>(edges), int32_t(states), int32_t(start), int32_t(end)};
    for (int i = 0; i < 2; ++i) batch.push_back({read_emissions(device), &automaton});
  }
  std::vector<PathOutput> paths;
  std::vector<OccupancyOutput> shares;
  for (const auto& [e, _] : batch) {
    paths.push_back({device.result<int32_t>(e.frames), device.result<int32_t>(e.frames), 1});
    shares.push_back(zero_shares(device, e));
  }
  cuda::viterbi(device, batch, paths, device.result<double>(batch.size()));
  cuda::baum_welch(device, batch, {}, false, device.result<double>(batch.size()));
  cuda::baum_welch(device, batch, shares, false, device.result<double>(batch.size()));
}

// One sequence in float64, whose blank is 0 and whose plain label is 1.
void queue_real_targets(Device& device) {
  const Emissions e = read_emissions(device), means = read_emissions(device), values = read_emissions(device);
  const int64_t length = values.frames, width = length + 1;
  const std::vector<int32_t> labels = device.read<int32_t>(length), columns = device.read<int32_t>(length);
  const Emissions positions{device.result<double>(e.frames * width), e.dtype, e.frames, width, width, 1};
  const OccupancyOutput shares = zero_shares(device, positions);
  const RealTargets item{{e, labels.data(), length, 0, true},
                         means.classes,
                         1,
                         1.0,
                         means.data,
                         values.data,
                         const_cast<void*>(positions.data),
                         shares.data,
                         zero_shares(device, e).data,
                         zero_shares(device, means).data};
  const Sequence lattice{positions, columns.data(), length, int32_t(length), true, labels.data()};
  cuda::real_targets(device, {&item, 1}, RealPass::kScores);
  cuda::occupancies(device, {&lattice, 1}, {&shares, 1}, device.result<double>(1));
  cuda::real_targets(device, {&item, 1}, RealPass::kGradients);
}

IntegerRows read_matrix(Device& device) {
  const auto [rows, width, element] = device.read<std::array<int64_t, 3>>(1)[0];
  const std::byte* data = device.hold(device.read<std::byte>(rows * width * element));
  return {{data, width, 1, element == 8}, width * element};
}

void queue_edit(Device& device) {
  std::vector<cuda::TokenPair> pairs(device.number());
  const int64_t width = device.number();
  for (cuda::TokenPair& pair : pairs) pair = {read_matrix(device).first, read_matrix(device).first};
  if (width == 0) return cuda::edit_distances(device, pairs, device.result<int32_t>(pairs.size()));
  cuda::edit_rows(device, pairs, width, device.result<int32_t>(pairs.size() * width));
}

void queue_steps(Device& device) {
  const int64_t size = device.number(), blank = device.number();
  const std::vector<int64_t> lengths = device.read<int64_t>(size);
  Steps steps{.b_lengths = lengths.data(), .size = size};
  for (IntegerRows* part : {&steps.last, &steps.symbols, &steps.counts, &steps.ended, &steps.b})
    *part = read_matrix(device);
  cuda::edit_steps(device, steps, device.result<int32_t>(size * steps.last.first.length));
  for (const bool least : {false, true}) {
    int32_t* results = device.result<int32_t>(size * steps.symbols.first.length);
    cuda::edit_reductions(device, steps, {least, true, blank}, results);
  }
}

}  // namespace

int main(int, char** arguments) {
  Device device(arguments[1], arguments[2]);
  constexpr std::array kJobs{queue_ctc, queue_edit, queue_steps, queue_walks, queue_real_targets};
  kJobs[device.number()](device);
  device.finish();
  std::cout << emulation_take_launches();
}
