#include "backends/vulkan/cooperative.hpp"

#include <algorithm>

namespace gpud::core::vulkan {
namespace {

struct MatrixFeatures {
  MatrixFeatures(bool with_groups, bool with_bf16) {
    brain.pNext = with_groups ? &groups : nullptr;
    subgroups.pNext = with_bf16 ? &brain : brain.pNext;
  }
  MatrixFeatures(const MatrixFeatures&) = delete;
  MatrixFeatures& operator=(const MatrixFeatures&) = delete;

  VkPhysicalDeviceShaderBfloat16FeaturesKHR brain{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV groups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceShaderFloat16Int8Features halves{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &subgroups};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, &halves};
  VkPhysicalDeviceMaintenance4Features first{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, &memory_model};
};

/// The entries of a driver's list that multiply `half` and sum in f32.
template <class Entry, class Function>
std::vector<Entry> half_products(Function list, VkPhysicalDevice device, VkStructureType type,
                                 VkScopeKHR scope, VkComponentTypeKHR half) {
  uint32_t count = 0;
  list(device, &count, nullptr);
  std::vector<Entry> entries(count, Entry{type});
  list(device, &count, entries.data());
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.scope != scope || entry.AType != half || entry.BType != entry.AType ||
           entry.CType != VK_COMPONENT_TYPE_FLOAT32_KHR || entry.ResultType != entry.CType;
  });
  return entries;
}

/// Debian's volk predates these functions.
template <class Function>
Function instance_function(const char* name) {
  return reinterpret_cast<Function>(vkGetInstanceProcAddr(volkGetLoadedInstance(), name));
}

/// The largest, or zeros.
std::array<int, 3> fragment_of(VkPhysicalDevice device, VkComponentTypeKHR half) {
  std::array<int, 3> best{};
  for (const auto& entry : half_products<VkCooperativeMatrixPropertiesKHR>(
           instance_function<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
               "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"),
           device, VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR, VK_SCOPE_SUBGROUP_KHR,
           half)) {
    best = std::max(best, {static_cast<int>(entry.MSize), static_cast<int>(entry.NSize),
                           static_cast<int>(entry.KSize)});
  }
  return best;
}

/// Whether groups of both the sizes that our tiles have can hold matrices of 32 x 32 blocks.
bool has_group_matrices(VkPhysicalDevice device,
                        const VkPhysicalDeviceCooperativeMatrix2FeaturesNV& features,
                        VkComponentTypeKHR half) {
  if (!features.cooperativeMatrixWorkgroupScope || !features.cooperativeMatrixFlexibleDimensions ||
      !features.cooperativeMatrixReductions || !features.cooperativeMatrixConversions ||
      !features.cooperativeMatrixPerElementOperations ||
      !features.cooperativeMatrixTensorAddressing) {
    return false;
  }
  const auto entries = half_products<VkCooperativeMatrixFlexibleDimensionsPropertiesNV>(
      instance_function<PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV>(
          "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"),
      device, VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV,
      VK_SCOPE_WORKGROUP_KHR, half);
  const auto suits = [&](uint32_t threads) {
    return std::ranges::any_of(entries, [&](const auto& entry) {
      return entry.workgroupInvocations == threads &&
             std::max({entry.MGranularity, entry.NGranularity, entry.KGranularity}) <= 32;
    });
  };
  return suits(128) && suits(256);
}

}  // namespace

Cooperative find_cooperative_matrices(VkPhysicalDevice device) {
  if (!has_extension(device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return {};
  kernels::MatrixUnits units{.fragment = fragment_of(device, VK_COMPONENT_TYPE_FLOAT16_KHR)};
  if (units.fragment[0] == 0) return {};

  const bool with_groups = has_extension(device, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
  const bool with_bf16 = has_extension(device, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
  const auto features = std::make_shared<MatrixFeatures>(with_groups, with_bf16);
  VkPhysicalDeviceFeatures2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features->first};
  vkGetPhysicalDeviceFeatures2(device, &chain);
  if (!features->subgroups.cooperativeMatrix || !features->halves.shaderFloat16) return {};
  features->subgroups.cooperativeMatrixRobustBufferAccess = VK_FALSE;

  units.has_group_matrices =
      has_group_matrices(device, features->groups, VK_COMPONENT_TYPE_FLOAT16_KHR);
  units.has_bf16 = features->brain.shaderBFloat16CooperativeMatrix &&
                   fragment_of(device, VK_COMPONENT_TYPE_BFLOAT16_KHR) == units.fragment &&
                   has_group_matrices(device, features->groups, VK_COMPONENT_TYPE_BFLOAT16_KHR) ==
                       units.has_group_matrices;
  Cooperative found{.units = units,
                    .extensions = {VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME},
                    .features = {features, &features->first}};
  if (with_groups) found.extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
  if (with_bf16) found.extensions.push_back(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
  return found;
}

}  // namespace gpud::core::vulkan
