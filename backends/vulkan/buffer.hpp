#pragma once

#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

/// A buffer with memory of its own.
class Buffer {
 public:
  enum class Use : uint8_t { tensors, upload, download };

  Buffer(const LogicalDevice& device, uint64_t size, Use use);

  VkBuffer get() const { return buffer_.get(); }

  /// The contents of an upload or download buffer, coherent with the device.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
};

}  // namespace gpud::core::vulkan
