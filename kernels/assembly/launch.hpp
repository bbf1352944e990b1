#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// How many there are along each axis of a grid.
using Groups = std::array<uint32_t, grid_axes>;

/// How to run one task with a kernel.
struct Launch {
  Variant variant;
  Groups groups{};
  std::vector<ByteRange> bindings;  // binding_of each stored operand, then of any codebooks
  std::vector<int32_t> parameters;  // see skeletons/indexing.cl, or UserCode::scalar_offsets

  /// Siblings share the bindings of their vector. Then this says where each binding's allocation is
  /// in the task's memory; otherwise it is empty, and they are in the same order.
  std::vector<size_t> memory_order;

  /// The allocation of each operand, from those of the task's stored operands and its siblings'.
  template <class Allocation>
  std::vector<Allocation*> bound(std::span<Allocation* const> memory) const {
    if (memory_order.empty()) return {memory.begin(), memory.end()};
    std::vector<Allocation*> ordered;
    ordered.reserve(memory_order.size());
    for (const size_t index : memory_order) ordered.push_back(memory[index]);
    return ordered;
  }
};

/// The task keeps to the device's Limits, so that every index fits 32 bits.
Launch plan_launch(const Task& task, const Target& target);

/// Of a user's kernel: where its scalar with this number, counted among the scalars, starts.
const std::byte* scalar_in(const Launch& launch, size_t scalar);

/// Binds an operand through `window` instead, which is aligned and holds its present binding.
void widen_binding(Launch& launch, size_t slot, ByteRange window);

}  // namespace gpud::core::kernels
