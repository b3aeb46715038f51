// Lets another thread end a long kernel. The kernels look at their own thread's flag now and then.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <utility>

namespace alignd::cpu {

inline thread_local const uint8_t* stop_flag = nullptr;

[[noreturn]] __attribute__((noinline, cold)) inline void throw_stopped() {
  throw std::runtime_error("the op was stopped");
}

inline void throw_if_stopped() {
  if (const uint8_t* flag = stop_flag; flag && __atomic_load_n(flag, __ATOMIC_RELAXED)) throw_stopped();
}

// Gives a helping thread its caller's flag, for as long as it helps.
class Watching {
 public:
  explicit Watching(const uint8_t* flag) : before_(std::exchange(stop_flag, flag)) {}
  ~Watching() { stop_flag = before_; }
  Watching(const Watching&) = delete;

 private:
  const uint8_t* before_;
};

}  // namespace alignd::cpu
