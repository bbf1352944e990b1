#pragma once

// Showing a shader to the driver, to learn what it makes of it.

#include <optional>

#include "backends/vulkan/compiler.hpp"
#include "backends/vulkan/physical_device.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace gpud::core::vulkan {

/// Nothing unless the shader's descriptors are all single buffers of set 0.
std::optional<ShaderInterface> interface_of(const Spirv& code, const PhysicalDevice& device);

/// Builds a pipeline, and adds the driver's verdict and statistics.
void show_to_driver(const LogicalDevice& device, const Spirv& code,
                    const ShaderInterface& interface, Build& build);

}  // namespace gpud::core::vulkan
