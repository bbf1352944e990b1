#pragma once

#include <cuda.h>

#include "kernels/assembly/variant.hpp"
#include "protocol/wire/build.hpp"

namespace gpud::core::cuda {

/// Compiles CUDA C for one device with NVRTC.
class Compiler {
 public:
  /// Throws, naming both versions, if the card is older than NVRTC supports.
  explicit Compiler(CUdevice device);

  /// 90 for sm_90.
  int architecture() const { return architecture_; }

  /// An image for cuModuleLoadData.
  std::string compile(const std::string& source, const kernels::Variant& variant) const;

  struct Output {
    std::string image, ptx, log;
  };

  /// With NVRTC's defaults, and the toolkit's headers if they are still where they were at build
  /// time. Throws `invalid` if the source is rejected.
  Output compile_user(const SourceFile& file) const;

  /// The PTX, and a log with the assembler's report. `variant` is null for a client's source.
  Build inspect(const SourceFile& file, const kernels::Variant* variant) const;

 private:
  std::string architecture_option(bool is_specific) const;

  int architecture_ = 0;

  /// Machine code loads on a driver older than the toolkit, which PTX does not. PTX is for a card
  /// that NVRTC does not know yet.
  bool emits_machine_code_ = false;
};

}  // namespace gpud::core::cuda
