#pragma once

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/context.hpp"

namespace gpud::core::cuda {

struct CudaCode final : UserCode {
  std::string image;
  std::string symbol;
};

/// Any thread may call it.
std::shared_ptr<CudaCode> compile_user_code(const Compiler& compiler, const Context& context,
                                            CUdevice device, const SourceFile& file,
                                            const std::string& entry);

}  // namespace gpud::core::cuda
