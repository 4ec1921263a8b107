// Aligned scratch memory that grows and is reused.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace gcade {

class Buffer {
 public:
  // Room for `count` values, aligned to a cache line, with slack after them for a kernel's last vector.
  // The contents are unspecified, and earlier pointers become invalid.
  template <class T>
  T* reserve(size_t count) {
    if (count * sizeof(T) + kSlackBytes > bytes_) grow(count * sizeof(T) + kSlackBytes);
    return static_cast<T*>(memory_.get());
  }

 private:
  static constexpr size_t kSlackBytes = 512;
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void grow(size_t bytes);

  std::unique_ptr<void, Free> memory_;
  size_t bytes_ = 0;
};

}  // namespace gcade
