#pragma once

#include <sys/mman.h>

#include "backends/interface/device.hpp"

namespace gpud::core::cpu {

class MappedMemory final : public Memory {
 public:
  explicit MappedMemory(uint64_t size)
      : size_(size),
        start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) fail(ErrorKind::out_of_memory, "the system refused ", size, " bytes");
    madvise(start_, size, MADV_HUGEPAGE);
  }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() override { munmap(start_, size_); }

  static std::byte* start_of(Memory& memory) {
    return static_cast<std::byte*>(static_cast<MappedMemory&>(memory).start_);
  }

 private:
  uint64_t size_;
  void* start_;
};

}  // namespace gpud::core::cpu
