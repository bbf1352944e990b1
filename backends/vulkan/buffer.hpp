#pragma once

#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

/// A buffer with memory of its own.
class Buffer {
 public:
  enum class Use : uint8_t {
    tensors,
    recorded_parameters,
    // The host maps the others.
    parameters,
    upload,
    download
  };

  Buffer(const LogicalDevice& device, uint64_t size, Use use);

  VkBuffer get() const { return buffer_.get(); }
  uint64_t size() const { return size_; }

  /// The contents of a mapped buffer, coherent with the device.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  std::shared_ptr<void> counted_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  uint64_t size_;
  void* mapped_ = nullptr;
};

/// The Memory of a Vulkan device.
struct Allocation final : Memory {
  Allocation(const LogicalDevice& device, uint64_t size)
      : buffer(device, size, Buffer::Use::tensors) {}

  Buffer buffer;
};

inline const Buffer& buffer_of(const Memory& memory) {
  return static_cast<const Allocation&>(memory).buffer;
}

}  // namespace gpud::core::vulkan
