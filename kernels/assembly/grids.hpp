#pragma once

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

struct Grid {
  int64_t groups;
  std::array<int64_t, own_parameter_count> own_parameters;
  std::vector<int64_t> part_parameters;  // part_parameter_count for each part
};

/// Picks the task's skeleton and spreads the work over groups. Sets those parts of `variant`.
Grid plan_grid(const Task& task, const Target& target, Variant& variant);

/// The largest group of our kernels, other than those with tiles.
int default_group_size(const Target& target);

/// The least power of two that covers `count`, but no more than `most`.
int64_t threads_for(int64_t count, int64_t most);

/// The longest last axis of a Map with folds.
int64_t max_row(const Target& target);

}  // namespace gpud::core::kernels
