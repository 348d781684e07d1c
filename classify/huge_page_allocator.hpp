#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace chaff::classify {

/// An allocator that requests huge pages for large blocks. Without them, random access to a table
/// is dominated by page faults and TLB misses.
template <typename T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name

  HugePageAllocator() = default;
  template <typename Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    void* block = ::operator new(bytes, get_alignment(bytes));
    if (bytes >= kHugePageBytes) ::madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(block);
  }

  void deallocate(T* block, std::size_t count) {
    ::operator delete(block, get_alignment(count * sizeof(T)));
  }

  bool operator==(const HugePageAllocator&) const = default;

 private:
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

  static std::align_val_t get_alignment(std::size_t bytes) {
    return std::align_val_t{bytes >= kHugePageBytes ? kHugePageBytes : alignof(std::max_align_t)};
  }
};

}  // namespace chaff::classify
