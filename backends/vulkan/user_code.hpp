#pragma once

#include "backends/vulkan/compiler.hpp"
#include "backends/vulkan/physical_device.hpp"

namespace gpud::core::vulkan {

/// A user's shader, rewritten to have the interface of gpud's own. Its parameters are its buffers
/// in the order of their sets and bindings, and then the members of its block of scalars.
struct VulkanCode final : UserCode {
  /// With that size of group, where the source leaves it open. Throws if its arrays then outgrow
  /// the local memory.
  Spirv for_group(const Axes& group) const;

  Spirv spirv;
  std::array<std::optional<uint32_t>, grid_axes> group_spec_ids;
  uint32_t local_memory = 0;  // the device's, in bytes
};

/// Any thread may call it.
std::shared_ptr<VulkanCode> compile_user_code(const PhysicalDevice& device, const SourceFile& file,
                                              const std::string& entry);

}  // namespace gpud::core::vulkan
