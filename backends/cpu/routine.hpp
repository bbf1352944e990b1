#pragma once

#include <vector>

#include "backends/cpu/block.hpp"
#include "kernels/tasks/formula.hpp"

namespace gpud::core::cpu {

/// A formula without folds, sorted into the three phases of evaluating it, with its loops chosen.
/// Each step has a block of values, and is named here by its index.
struct Routine {
  struct Instruction {
    Loop loop;
    std::array<uint8_t, max_elementwise_arity> arguments;
    uint8_t result;
  };

  /// Keeps the memory of the formula before, so that a small task allocates nothing.
  void compile(const Formula& formula);

  std::vector<uint8_t> constants;  // that arithmetic takes
  std::vector<uint8_t> inputs;     // the same of loads; and every count, result and position
  std::vector<Instruction> arithmetic;
  std::vector<uint8_t> renamed;  // steps that share their argument's block
  std::vector<uint8_t> stores;

  /// Whether the last instruction gives what the only store takes, so it may write that itself.
  bool ends_in_store = false;

  int64_t cost = 0;  // for each element, as ThreadPool counts
};

}  // namespace gpud::core::cpu
