#include "core/buffer.h"

#include <sys/mman.h>

#include <new>

namespace gcade {

void Buffer::grow(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t alignment = bytes >= 2 * kHugePage ? kHugePage : 64;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  bytes_ = 0;
  memory_.reset();
  memory_.reset(std::aligned_alloc(alignment, bytes));
  if (!memory_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Faulting in small pages costs more than the filter that first writes them.
  if (alignment == kHugePage) madvise(memory_.get(), bytes, MADV_HUGEPAGE);
#endif
  bytes_ = bytes;
}

}  // namespace gcade
