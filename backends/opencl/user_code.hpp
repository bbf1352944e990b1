#pragma once

#include "backends/opencl/compiler.hpp"

namespace gpud::core::opencl {

struct OpenClCode final : UserCode {
  cl::Program program;

  /// The kernel's own positions: of each parameter, and of each pointer to local memory.
  std::vector<cl_uint> positions, local_positions;
};

/// Any thread may call it.
std::shared_ptr<OpenClCode> compile_user_code(const Compiler& compiler, const cl::Device& device,
                                              const SourceFile& file, const std::string& entry);

}  // namespace gpud::core::opencl
