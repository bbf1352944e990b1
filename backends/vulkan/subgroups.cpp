#include "backends/vulkan/subgroups.hpp"

#include <algorithm>

namespace gpud::core::vulkan {

kernels::Subgroups subgroups_of(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_3) return {};
  const auto offered = properties_of<VkPhysicalDeviceSubgroupProperties>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  const auto sizes = properties_of<VkPhysicalDeviceSubgroupSizeControlProperties>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  if (!(offered.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) ||
      !(sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT)) {
    return {};
  }
  const auto dots = properties_of<VkPhysicalDeviceShaderIntegerDotProductProperties>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES);
  // A software device accelerates nothing, and is there to test what GPUs run.
  return {.size = static_cast<int>(std::clamp(32U, sizes.minSubgroupSize, sizes.maxSubgroupSize)),
          .most_in_group = static_cast<int>(std::min(sizes.maxComputeWorkgroupSubgroups, 1024U)),
          .has_byte_dots = dots.integerDotProduct4x8BitPackedSignedAccelerated ||
                           properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
}

std::optional<int> core_count_of(VkPhysicalDevice device) {
  if (has_extension(device, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (has_extension(device, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderCoreProperties2AMD>(
               device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
  return std::nullopt;
}

}  // namespace gpud::core::vulkan
