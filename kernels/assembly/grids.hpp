#pragma once

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

struct Grid {
  int64_t groups;
  std::array<int64_t, own_parameter_count> own_parameters;
};

/// Picks the task's skeleton and spreads the work over groups. Sets those parts of `variant`.
Grid plan_grid(const Task& task, const Target& target, Variant& variant);

/// The longest last axis of a Map with folds.
int64_t max_row(const Target& target);

}  // namespace gpud::core::kernels
