#pragma once

#include "protocol/ops/user_kernel.hpp"

namespace gpud::core {

/// A user's kernel, compiled. Each backend adds the code in its own form. That is nothing which
/// queued work uses, so any thread may destroy it at any time before its device.
struct UserCode {
  virtual ~UserCode() = default;

  /// Whether it may write the tensor with this number, counted among the tensors.
  bool writes(size_t tensor) const {
    for (const KernelParameter& parameter : signature.parameters) {
      if (parameter.is_tensor() && tensor-- == 0) return parameter.is_written();
    }
    return false;
  }

  KernelSignature signature;
  std::string log;

  /// Where each scalar lies in a launch's parameters, in bytes.
  std::vector<uint32_t> scalar_offsets;
};

}  // namespace gpud::core
