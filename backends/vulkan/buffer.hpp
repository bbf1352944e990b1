#pragma once

#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

/// A buffer with memory of its own.
class Buffer {
 public:
  /// Parameters are written once by the host, and then read often by the device.
  enum class Use : uint8_t { tensors, upload, download, parameters };

  Buffer(const LogicalDevice& device, uint64_t size, Use use);

  VkBuffer get() const { return buffer_.get(); }

  /// The contents of a buffer that is not for tensors, coherent with the device.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  std::shared_ptr<void> counted_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
};

}  // namespace gpud::core::vulkan
