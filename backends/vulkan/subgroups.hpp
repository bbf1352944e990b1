#pragma once

// How a device runs threads side by side.

#include <optional>

#include "backends/vulkan/api.hpp"
#include "kernels/assembly/variant.hpp"

namespace gpud::core::vulkan {

/// Kernels use subgroups only where a pipeline can insist on their size, which takes Vulkan 1.3.
kernels::Subgroups subgroups_of(VkPhysicalDevice device);

/// Its multiprocessors or compute units. Only two vendors' drivers say.
std::optional<int> core_count_of(VkPhysicalDevice device);

/// What to open a device that has subgroups with. Vulkan 1.3 guarantees both.
struct SubgroupFeatures {
  explicit SubgroupFeatures(void* next) { dots.pNext = next; }
  SubgroupFeatures(const SubgroupFeatures&) = delete;
  SubgroupFeatures& operator=(const SubgroupFeatures&) = delete;

  VkPhysicalDeviceShaderIntegerDotProductFeatures dots{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceSubgroupSizeControlFeatures first{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, &dots, VK_TRUE, VK_TRUE};
};

}  // namespace gpud::core::vulkan
