#pragma once

#include "kernels/tasks/axes.hpp"
#include "kernels/tasks/task.hpp"
#include "server/runtime/cost.hpp"

namespace gpud::core::server {

/// A profile's entry with the task's shape and tensors. Those have extent 1 where they repeat.
inline ProfiledLaunch describe_launch(const Task& task) {
  ProfiledLaunch entry{.shape = task.shape(), .demand = least_demand_of(task)};
  if (std::holds_alternative<UserKernel>(task.kind)) {
    const Axes grid = grid_of(task);
    entry.shape = Dims::from(grid.data(), grid[2] != 1 ? 3 : grid[1] != 1 ? 2 : 1);
  }
  const auto add_tensors = [&](const Task& member) {
    for (size_t slot = 0; slot < member.stored_operands(); ++slot) {
      const View& view = member.operands[slot];
      entry.tensors.push_back(
          {view.dtype, without_repeats(view).shape, writes_operand(member, slot)});
    }
  };
  add_tensors(task);
  std::ranges::for_each(task.siblings, add_tensors);
  return entry;
}

}  // namespace gpud::core::server
