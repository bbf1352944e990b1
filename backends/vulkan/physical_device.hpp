#pragma once

#include <memory>
#include <string>

#include "backends/interface/backend.hpp"
#include "backends/vulkan/instance.hpp"
#include "kernels/variant.hpp"
#include "protocol/device_info.hpp"

namespace gpud::core::vulkan {

/// What a driver reports of one device, and the part of it that gpud uses.
struct PhysicalDevice {
  PhysicalDevice(std::shared_ptr<Instance> owner, VkPhysicalDevice device,
                 const TestSwitches& switches);

  std::shared_ptr<Instance> instance;
  VkPhysicalDevice handle;
  std::string identity;
  DeviceInfo info;
  kernels::Target target{};
  Limits limits;
  uint32_t max_allocation_count = 0;
  VkPhysicalDeviceMemoryProperties memory{};
};

/// A logical device with one compute queue and the features that `physical` lists.
class LogicalDevice {
 public:
  explicit LogicalDevice(PhysicalDevice physical);
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;
  ~LogicalDevice() { vkDestroyDevice(handle_, nullptr); }

  VkDevice get() const { return handle_; }
  const PhysicalDevice& physical() const { return physical_; }
  uint32_t queue_family() const { return queue_family_; }

 private:
  PhysicalDevice physical_;
  uint32_t queue_family_;
  VkDevice handle_ = nullptr;
};

}  // namespace gpud::core::vulkan
