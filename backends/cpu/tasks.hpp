#pragma once

// Each kind of task on the host. `memory` holds the start of each operand's allocation.

#include <span>

#include "backends/cpu/thread_pool.hpp"
#include "protocol/task.hpp"

namespace gpud::core::cpu {

using HostMemory = std::span<std::byte* const>;

void run_map(const Task& task, HostMemory memory, ThreadPool& threads);
void run_reduce(const Task& task, HostMemory memory, ThreadPool& threads);

/// Floats go to OpenBLAS, and must be f32 or f64.
void run_matmul(const Task& task, HostMemory memory, ThreadPool& threads);

}  // namespace gpud::core::cpu
