#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpud::core::vulkan {

/// Compiles a GLSL compute shader to SPIR-V for Vulkan 1.1.
std::vector<uint32_t> compile_glsl(const std::string& source, bool needs_1_3);

}  // namespace gpud::core::vulkan
