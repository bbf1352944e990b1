#pragma once

#include <algorithm>

#include "backends/vulkan/command_list.hpp"

namespace gpud::core::vulkan {

/// Mapped memory that the host fills from the front, for one submission to read.
class Staging {
 public:
  /// `size` is a multiple of binding_alignment.
  Staging(const LogicalDevice& device, uint64_t size, Buffer::Use use)
      : buffer_(device, size, use) {}

  bool has_room(uint64_t size) const { return used_ + size <= buffer_.size(); }

  BufferRange add(ConstBytes bytes) {
    const uint64_t offset =
        std::exchange(used_, round_up<uint64_t>(used_ + bytes.size, binding_alignment));
    std::copy_n(bytes.data, bytes.size, buffer_.mapped() + offset);
    return {buffer_.get(), offset, bytes.size};
  }

  void clear() { used_ = 0; }

 private:
  Buffer buffer_;
  uint64_t used_ = 0;
};

}  // namespace gpud::core::vulkan
