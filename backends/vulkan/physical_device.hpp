#pragma once

#include <memory>
#include <string>

#include "backends/interface/backend.hpp"
#include "backends/vulkan/cooperative.hpp"
#include "backends/vulkan/float_controls.hpp"
#include "backends/vulkan/instance.hpp"
#include "protocol/ops/device_info.hpp"

namespace gpud::core::vulkan {

/// What a driver reports of one device, and the part of it that gpud uses.
struct PhysicalDevice {
  PhysicalDevice(std::shared_ptr<Instance> owner, VkPhysicalDevice device,
                 const TestSwitches& switches);

  /// What is left of this process's budget for tensors, if the driver keeps one.
  std::optional<uint64_t> free_memory() const;

  std::shared_ptr<Instance> instance;
  VkPhysicalDevice handle;
  std::string identity;
  Hardware hardware;
  DeviceInfo info;
  kernels::Target target{};
  Cooperative cooperative;
  std::vector<FloatControl> float_controls;
  Limits limits;
  uint32_t max_allocation_count = 0;
  uint32_t max_push_constants = 0;  // bytes
  double nanoseconds_per_tick = 0;
  bool tells_statistics = false;  // of its pipelines
  bool tells_budget = false;      // of memory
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

  /// 0 if the queue has no timestamps.
  uint32_t timestamp_bits() const;

  /// To hold as long as one allocation of memory. Throws at the device's limit.
  std::shared_ptr<void> count_allocation() const;

 private:
  PhysicalDevice physical_;
  uint32_t queue_family_;
  VkDevice handle_ = nullptr;
  std::shared_ptr<void> allocations_ = std::make_shared<char>();
};

}  // namespace gpud::core::vulkan
