// A batch's device memory, in one allocation and one copy.
#pragma once

#include <cstring>

#include "common/numeric.h"
#include "cuda/stream.h"

namespace alignd::cuda {

// Requests name the pointer that commit() is to set. The pointers and the values to send must stay where they
// are until then; values are read last, so they may hold such pointers themselves.
class Workspace {
 public:
  // Uninitialised memory.
  template <class T>
  void reserve(T*& pointer, int64_t bytes) {
    scratch_.push_back(&pointer);
    sizes_.push_back(bytes);
  }

  // A copy of `count` values from the host.
  template <class T>
  void send(const T*& pointer, const T* values, int64_t count) {
    const int64_t offset = round_up(sent_bytes_, alignof(T)), bytes = count * int64_t{sizeof(T)};
    sent_.push_back({&pointer, values, offset, bytes});
    sent_bytes_ = offset + bytes;
  }

  // `to = from`, once the pointers are set and before the values are read. Copies are made in order.
  template <class T>
  void copy(T& to, const T& from) {
    copies_.push_back({&to, &from, 0, sizeof(T)});
  }

  void commit(Stream& stream) {
    sizes_.push_back(sent_bytes_);
    const std::vector<std::byte*> regions = stream.allocate(sizes_);
    for (size_t i = 0; i < scratch_.size(); ++i) set(scratch_[i], regions[i]);
    for (const Sent& part : sent_) set(part.pointer, regions.back() + part.offset);
    for (const Sent& part : copies_) std::memcpy(part.pointer, part.values, part.bytes);
    if (sent_bytes_ == 0) return;
    std::vector<std::byte> staging(sent_bytes_);
    for (const Sent& part : sent_) {
      if (part.bytes > 0) std::memcpy(&staging[part.offset], part.values, part.bytes);
    }
    // The driver has taken its own copy of pageable memory by the time that this returns.
    check(
        cudaMemcpyAsync(regions.back(), staging.data(), sent_bytes_, cudaMemcpyHostToDevice, stream.handle()),
        "copying a batch's description");
  }

 private:
  struct Sent {
    void* pointer;
    const void* values;
    int64_t offset;
    int64_t bytes;
  };

  static void set(void* pointer, std::byte* address) { std::memcpy(pointer, &address, sizeof(address)); }

  std::vector<void*> scratch_;
  std::vector<int64_t> sizes_;
  std::vector<Sent> sent_, copies_;
  int64_t sent_bytes_ = 0;
};

}  // namespace alignd::cuda
