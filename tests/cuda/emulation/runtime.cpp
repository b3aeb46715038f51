// Runs kernels on the host, with a fiber for each CUDA thread.
//
// A warp runs as far as it can before the next one starts, which is the widest skew that a GPU allows. To
// ThreadSanitizer every fiber is a thread, ordered with others only by __syncthreads and by the launch's
// start and end; a shuffle orders nothing. This file is compiled without sanitizers, so its own state is
// invisible.
//
// It is stricter than a GPU: all of a warp must meet at a shuffle, and all of a block at the same barrier.
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "cuda_runtime.h"

extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}

dim3 threadIdx, blockIdx, blockDim, gridDim;
unsigned char (*emulated_shared_memory)[];

namespace emulation {
namespace {

constexpr unsigned kLanes = 32, kMostThreads = 1024, kWithoutOrdering = 1;
constexpr size_t kMostSharedBytes = 48 << 10;
// Not a power of two, or the tops of all stacks would compete for the same cache lines.
constexpr size_t kStackBytes = (128 << 10) + 320;
constexpr int kAtShuffle = -1, kFinished = -2;

struct Fiber {
  void* registers[5];
  void* sanitizer = nullptr;
  char* fresh_stack = nullptr;  // until it has started
  int waiting = 0;              // kAtShuffle, kFinished or a barrier's line
  int source = 0;
  uint64_t given = 0, taken = 0;
};

// Kept until the launch's end, so that blocks share no addresses and nothing orders them.
struct BlockMemory {
  std::vector<unsigned char> shared;
  std::vector<uint64_t> barriers = {0, 0};  // taken in turn, since a thread can be one barrier ahead
};

Fiber scheduler, *running;
const std::function<void()>* body;
uint64_t *current_barrier, launch_end;
cudaError_t injected = cudaSuccess;
std::string launches;

void require(bool condition, const char* problem) {
  if (condition) return;
  std::fprintf(stderr, "emulation: %s in block %u\n", problem, blockIdx.x);
  std::abort();
}

void start();

[[gnu::noinline]] void enter(Fiber& to) {
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(to.sanitizer, kWithoutOrdering);
  if (!to.fresh_stack) __builtin_longjmp(to.registers, 1);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = std::exchange(to.fresh_stack, nullptr), .ss_flags = 0, .ss_size = kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, start, 0);
  setcontext(&context);
}

// swapcontext would do, but for its two system calls.
[[gnu::noinline]] void transfer(Fiber& from, Fiber& to) {
  if (__builtin_setjmp(from.registers) == 0) enter(to);
}

void wait(int at) {
  running->waiting = at;
  transfer(*running, scheduler);
}

void start() {
  (*body)();
  if (__tsan_release) __tsan_release(&launch_end);
  wait(kFinished);
}

// Returns where the warp stopped: at a barrier, or at its end.
int run_warp(Fiber* lanes, unsigned first_thread) {
  for (;;) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      threadIdx.x = first_thread + lane;
      transfer(scheduler, *(running = &lanes[lane]));
      require(lanes[lane].waiting == lanes[0].waiting, "a warp's lanes went separate ways");
    }
    if (lanes[0].waiting != kAtShuffle) return lanes[0].waiting;
    for (unsigned lane = 0; lane < kLanes; ++lane) lanes[lane].taken = lanes[lanes[lane].source].given;
  }
}

void run_block(BlockMemory& memory) {
  const size_t bytes = blockDim.x * kStackBytes;
  void* stacks = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  require(stacks != MAP_FAILED, "no memory for stacks");
  std::vector<Fiber> fibers(blockDim.x);
  for (unsigned i = 0; i < blockDim.x; ++i) {
    fibers[i].fresh_stack = static_cast<char*>(stacks) + i * kStackBytes;
    if (__tsan_create_fiber) fibers[i].sanitizer = __tsan_create_fiber(0);
  }
  emulated_shared_memory = reinterpret_cast<unsigned char (*)[]>(memory.shared.data());
  for (int round = 0, stop = 0; stop != kFinished; ++round) {
    current_barrier = &memory.barriers[round % 2];
    stop = run_warp(&fibers[0], 0);
    for (unsigned first = kLanes; first < blockDim.x; first += kLanes) {
      require(run_warp(&fibers[first], first) == stop, "a block's warps are not at the same barrier");
    }
  }
  for (const Fiber& fiber : fibers) {
    if (__tsan_destroy_fiber) __tsan_destroy_fiber(fiber.sanitizer);
  }
  munmap(stacks, bytes);
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  gridDim = config.gridDim, blockDim = config.blockDim, body = &thread;
  if (__tsan_get_current_fiber) scheduler.sanitizer = __tsan_get_current_fiber();
  // All bits set is NaN, or -1: reading what was never written spoils the result.
  std::vector<BlockMemory> blocks(gridDim.x, {std::vector<unsigned char>(config.dynamicSmemBytes, 0xff)});
  for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;) run_block(blocks[blockIdx.x]);
  if (__tsan_acquire) __tsan_acquire(&launch_end);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (!stream) return cudaErrorInvalidResourceHandle;
  if (stream->eager) {
    work();
  } else {
    stream->queue.push_back(std::move(work));
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread) {
  if (injected != cudaSuccess) return injected;
  const unsigned blocks = config.gridDim.x, threads = config.blockDim.x;
  if (blocks == 0 || threads == 0 || threads % kLanes != 0 || threads > kMostThreads ||
      config.dynamicSmemBytes > kMostSharedBytes) {
    return cudaErrorInvalidConfiguration;
  }
  for (const size_t field :
       {reinterpret_cast<size_t>(kernel), size_t{blocks}, size_t{threads}, config.dynamicSmemBytes}) {
    launches += std::to_string(field) + " ";
  }
  launches += "\n";
  return enqueue(config.stream, [config, thread] { run_grid(config, thread); });
}

void barrier(int line) {
  uint64_t* barrier = current_barrier;
  if (__tsan_release) __tsan_release(barrier);
  wait(line);
  if (__tsan_acquire) __tsan_acquire(barrier);
}

uint64_t exchange(unsigned mask, uint64_t bits, int lane) {
  require(mask == ~0u && lane >= 0 && lane < int(kLanes), "a shuffle names the wrong lanes");
  running->given = bits, running->source = lane;
  wait(kAtShuffle);
  return running->taken;
}

// From now on, launches give this status; so do waits, if it is a fault.
extern "C" [[gnu::visibility("default")]] void emulation_inject(int status) {
  injected = cudaError_t(status);
}

// A line for each launch since the last call: the kernel's address, blocks, threads and shared bytes.
extern "C" [[gnu::visibility("default")]] const char* emulation_take_launches() {
  static std::string taken;
  taken = std::exchange(launches, "");
  return taken.c_str();
}

}  // namespace emulation

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    default:
      return "the launch's stream or shape is wrong";
  }
}

cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }

// One small processor, so that kernels which stride over their grid have to.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? 1 : 512;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  const auto* first = static_cast<const char*>(from);
  return emulation::enqueue(stream, [to, staged = std::vector<char>(first, first + bytes)] {
    std::copy(staged.begin(), staged.end(), static_cast<char*>(to));
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const auto& work : std::exchange(stream->queue, {})) work();
  return emulation::injected == cudaErrorIllegalAddress ? emulation::injected : cudaSuccess;
}
