#pragma once

// Grids for products with a vector, whose kernels begin with skeletons/vectors.cl.

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

// These are as plan_grid(), for a task and its siblings.
Grid plan_matvec(const Task& task, const Target& target, Variant& variant);
Grid plan_block_product(const Task& task, const Target& target, Variant& variant);

/// The longest vector that fits local memory, beside all else that such a kernel keeps there.
int64_t max_staged(const Target& target);

/// The same, as 8-bit blocks; 0 if the device lacks what those need.
int64_t max_rounded(const Target& target);

/// Completes the variant of a staged vector, once its operands have their last slots.
void name_staged_operands(const Task& task, Variant& variant);

}  // namespace gpud::core::kernels
