#pragma once

#include <array>
#include <vector>

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// How to run one task with a kernel.
struct Launch {
  Variant variant;
  std::array<uint32_t, 2> groups{};
  std::vector<ByteRange> bindings;  // binding_of each stored operand
  std::vector<int32_t> parameters;  // see skeletons/indexing.cl
};

/// The task keeps to the device's Limits, so that every index fits 32 bits.
Launch plan_launch(const Task& task, const Target& target);

}  // namespace gpud::core::kernels
