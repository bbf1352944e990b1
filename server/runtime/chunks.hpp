#pragma once

// Cutting the last axis of a Scan or a Rank, where some operands have extents of their own.

#include "kernels/tasks/task.hpp"

namespace gpud::core::server {

bool can_cut_chunks(const Task& task);

/// Leaves `count` results of each row, from `first` on. They are those of whole chunks, or lie
/// within the one chunk of a merge.
void narrow_chunks(Task& task, int64_t first, int64_t count);

}  // namespace gpud::core::server
