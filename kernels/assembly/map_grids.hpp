#pragma once

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

/// For a Map without folds.
Grid plan_map(const Task& task, const Target& target, Variant& variant);

Grid plan_pick(const Task& task, const Target& target, Variant& variant);

}  // namespace gpud::core::kernels
