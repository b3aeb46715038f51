// Scratch memory that one thread reuses from item to item.
#pragma once

#include <cstdint>
#include <memory>
#include <new>

namespace alignd::cpu {

template <class T>
class Buffer {
 public:
  // Room for `count` values, aligned to a cache line. The old contents are not kept, and nothing is
  // initialised.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      if (count > INT64_MAX / int64_t{sizeof(T)}) throw std::bad_alloc();
      capacity_ = 0;
      data_.reset();
      data_.reset(static_cast<T*>(::operator new(count * sizeof(T), kAlignment)));
      capacity_ = count;
    }
    return data_.get();
  }

  T* data() const { return data_.get(); }
  T& operator[](int64_t i) const { return data_.get()[i]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };
  std::unique_ptr<T, Release> data_;
  int64_t capacity_ = 0;
};

}  // namespace alignd::cpu
