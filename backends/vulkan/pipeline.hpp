#pragma once

#include <span>

#include "backends/vulkan/api.hpp"

namespace gpud::core::vulkan {

/// Binding 0 is the parameter block, and the operands follow.
constexpr VkDescriptorType descriptor_type(uint32_t binding) {
  return binding == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

struct Pipeline {
  Pipeline(VkDevice device, std::span<const uint32_t> code, size_t operand_count);

  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

}  // namespace gpud::core::vulkan
