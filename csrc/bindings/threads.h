// Spreads a batch over torch's CPU threads.
#pragma once

#include <torch/csrc/stable/ops.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <numeric>
#include <vector>

#include "cpu/stop.h"

namespace alignd::bindings {

// Calls run(kernel, i) for every item, with one Kernel per thread. cost(i) is a guess in nanoseconds. Threads
// take shares from a common list, so a long item holds up no others.
template <class Kernel, class Cost, class Run>
void for_each_item(int64_t count, Cost cost, Run run) {
  constexpr double kShare = 20'000;  // well above what it costs to wake a thread or to take a share
  struct Share {
    int64_t begin, end;
    double cost;
  };
  std::vector<Share> shares;
  const int64_t threads = torch::stable::get_num_threads();
  for (int64_t i = 0; threads > 1 && i < count; ++i) {
    if (shares.empty() || shares.back().cost >= kShare) shares.push_back({i, i, 0});
    shares.back().end = i + 1;
    shares.back().cost += cost(i);
  }
  if (shares.size() < 2) {
    Kernel kernel;
    for (int64_t i = 0; i < count; ++i) cpu::throw_if_stopped(), run(kernel, i);
    return;
  }
  std::sort(shares.begin(), shares.end(), [](const Share& a, const Share& b) { return a.cost > b.cost; });
  std::atomic<size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const uint8_t* stop = cpu::stop_flag;
  torch::stable::parallel_for(0, std::min<int64_t>(threads, shares.size()), 1, [&](int64_t, int64_t) {
    try {
      const cpu::Watching watching(stop);
      Kernel kernel;
      for (size_t s; (s = next++) < shares.size();) {
        cpu::throw_if_stopped();
        for (int64_t i = shares[s].begin; i < shares[s].end; ++i) run(kernel, i);
      }
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace alignd::bindings
