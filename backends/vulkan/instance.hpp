#pragma once

#include <memory>

#include "backends/vulkan/api.hpp"

namespace gpud::core::vulkan {

/// Loads Vulkan. volk's function pointers are global, so a process has one instance and one device.
class Instance {
 public:
  /// With `validate`, a finding of the validation layers is printed and aborts the process.
  explicit Instance(bool validate);

  VkInstance get() const { return handle_.get(); }
  bool validates() const { return messenger_.get() != VK_NULL_HANDLE; }

 private:
  struct Destroy {
    void operator()(VkInstance instance) const { vkDestroyInstance(instance, nullptr); }
  };

  std::unique_ptr<VkInstance_T, Destroy> handle_;
  Owned<VkDebugUtilsMessengerEXT, VkInstance> messenger_;
};

}  // namespace gpud::core::vulkan
