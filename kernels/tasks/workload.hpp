#pragma once

#include <compare>

#include "protocol/tensor/dtype.hpp"

namespace gpud::core {

/// A job that has several kernels, among which each device is tuned.
struct Workload {
  enum class Kind : uint8_t { small_matmul, large_matmul, attention, block_matmul, convolution };

  Kind kind;
  DType dtype;

  bool is_matmul() const { return kind == Kind::small_matmul || kind == Kind::large_matmul; }

  auto operator<=>(const Workload&) const = default;
};

}  // namespace gpud::core
