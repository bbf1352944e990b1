#pragma once

#include <cuda.h>

#include <string>

namespace gpud::core::cuda {

/// Compiles CUDA C for one device with NVRTC.
class Compiler {
 public:
  /// Throws, naming both versions, if the card is older than NVRTC supports.
  explicit Compiler(CUdevice device);

  /// 90 for sm_90.
  int architecture() const { return architecture_; }

  /// An image for cuModuleLoadData. Card-specific source may use what later cards lack.
  std::string compile(const std::string& source, bool is_card_specific) const;

 private:
  int architecture_ = 0;

  /// Machine code loads on a driver older than the toolkit, which PTX does not. PTX is for a card
  /// that NVRTC does not know yet.
  bool emits_machine_code_ = false;
};

}  // namespace gpud::core::cuda
