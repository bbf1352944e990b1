#pragma once

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// A task and its siblings as one kernel sees them, with the vector's operands once.
struct JoinedTasks {
  /// Has every member's operands and constants. Its formulas are only `before`.
  Task task;

  /// Where each stored operand is in the members' memory.
  std::vector<size_t> memory;
};

/// For a Matvec or BlockProduct. Sets the matrix and `after` of each member's part.
JoinedTasks join_siblings(const Task& task, std::vector<Part>& parts);

}  // namespace gpud::core::kernels
