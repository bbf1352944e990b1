#pragma once

// Grids for products with a vector, whose kernels begin with skeletons/vectors.cl.

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

// These are as plan_grid(), for a task and its siblings.
Grid plan_matvec(const Task& task, const Target& target, Variant& variant);
Grid plan_block_product(const Task& task, const Target& target, Variant& variant);

/// The longest vector that fits local memory, beside all else that such a kernel keeps there.
int64_t max_staged(const Target& target);

/// As in Limits.
int64_t most_staged_rows(const Target& target);

}  // namespace gpud::core::kernels
