#pragma once

#include <string>

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// The name of the kernel in CUDA and OpenCL source. In GLSL it is main.
constexpr const char* entry_point = "run";

/// Joins the target's prelude, the variant's definitions and its skeleton into one source file.
std::string assemble(const Variant& variant, const Target& target);

}  // namespace gpud::core::kernels
