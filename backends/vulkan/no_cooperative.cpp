#include "backends/vulkan/cooperative.hpp"

namespace gpud::core::vulkan {

Cooperative find_cooperative_matrices(VkPhysicalDevice device) {
  if (!has_extension(device, "VK_KHR_cooperative_matrix")) return {};
  return {.why_off =
              "its matrix units are off, since gpud was built with glslang or Vulkan headers too "
              "old for cooperative matrices; install micromamba or conda, and run scripts/demo.sh "
              "again"};
}

}  // namespace gpud::core::vulkan
