#pragma once

#include <vector>

#include "protocol/wire/build.hpp"

namespace gpud::core::vulkan {

using Spirv = std::vector<uint32_t>;

/// Compiles one of gpud's GLSL compute shaders for Vulkan 1.1 or 1.3, and optimises it.
Spirv compile_glsl(const std::string& source, bool needs_1_3);

/// Any compute shader, as it is written. Empty if it is rejected.
Spirv translate_glsl(const SourceFile& file, bool needs_1_3, std::string& log);

/// Unrolls loops and turns arrays into registers. Without that, matmul runs 18 times slower on
/// NVIDIA's driver.
Spirv optimise(const Spirv& code, bool needs_1_3);

/// With specialization constants, and what is computed from them, replaced by their values.
Spirv with_plain_constants(const Spirv& code);

std::string disassemble(const Spirv& code);

}  // namespace gpud::core::vulkan
