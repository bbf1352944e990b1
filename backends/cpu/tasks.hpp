#pragma once

// Each kind of task on the host. `memory` holds the start of each stored operand's allocation.

#include <span>

#include "backends/cpu/thread_pool.hpp"
#include "kernels/tasks/task.hpp"

namespace gpud::core::cpu {

using HostMemory = std::span<std::byte* const>;

/// An axis shorter than this is not worth running blocks along.
constexpr int64_t short_line = 16;

void run_map(const Task& task, HostMemory memory, ThreadPool& threads);
void run_reduce(const Task& task, HostMemory memory, ThreadPool& threads);
void run_pick(const Task& task, HostMemory memory, ThreadPool& threads);
void run_decode(const Task& task, HostMemory memory, ThreadPool& threads);
void run_block_product(const Task& task, HostMemory memory, ThreadPool& threads);

/// f32 and f64 go to OpenBLAS. 16-bit floats must be thin, as Limits has it.
void run_matmul(const Task& task, HostMemory memory, ThreadPool& threads);

}  // namespace gpud::core::cpu
