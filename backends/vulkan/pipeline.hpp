#pragma once

#include <span>
#include <string>

#include "backends/vulkan/api.hpp"

namespace gpud::core::vulkan {

/// Binding 0 is for the parameters, and the operands follow. Push constants could not change in a
/// recording. A shader reaches a dynamic buffer, even at offset 0, a little sooner than a plain
/// one.
constexpr VkDescriptorType descriptor_type(uint32_t binding) {
  return binding == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC
                      : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

/// What a shader needs of its pipeline.
struct ShaderInterface {
  /// That of gpud's own kernels.
  static ShaderInterface for_operands(size_t count, uint32_t subgroup_size = 1);

  std::vector<VkDescriptorSetLayoutBinding> bindings;
  uint32_t pushed_bytes = 0;
  uint32_t subgroup_size = 1;  // 1 leaves it to the driver; another needs Vulkan 1.3
};

struct Pipeline {
  /// `cached` is empty, or what cached() gave for the same code. A driver ignores another's.
  Pipeline(VkDevice device, std::span<const uint32_t> code, const ShaderInterface& interface,
           std::string_view cached, VkPipelineCreateFlags flags = 0);

  /// The machine code that the driver made.
  std::string cached(VkDevice device) const;

  Owned<VkPipelineCache> cache;
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> handle;
};

}  // namespace gpud::core::vulkan
