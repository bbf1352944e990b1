#pragma once

// The grids of the tasks that deal their last axis into chunks.

#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {

/// The values in a group's local memory, whatever its size. With their indices, 64-bit ones take
/// 12 KiB of the 16 that every device has.
constexpr int sorted_per_group = 1024;

Grid plan_scan(const Task& task, Variant& variant);
Grid plan_rank(const Task& task, Variant& variant);

/// About how many barriers a group passes, in a Rank that does not merge.
int sorting_stages(const Task& task);

}  // namespace gpud::core::kernels
