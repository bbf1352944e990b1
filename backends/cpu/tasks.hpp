#pragma once

// Each kind of task on the host.

#include <span>

#include "backends/cpu/routine.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "kernels/tasks/task.hpp"

namespace gpud::core::cpu {

/// The start of each stored operand's allocation.
using HostMemory = std::span<std::byte* const>;

struct Launch {
  const Task& task;
  HostMemory memory;
  const Routine& before;
  const Routine& after;
  ThreadPool& threads;
};

/// An axis shorter than this is not worth running blocks along.
constexpr int64_t short_line = 16;

void run_map(const Launch& launch);
void run_reduce(const Launch& launch);
void run_scan(const Launch& launch);
void run_rank(const Launch& launch);
void run_pick(const Launch& launch);
void run_window(const Launch& launch);
void run_decode(const Launch& launch);
void run_block_product(const Launch& launch);

/// Whether a Window is of many narrow images, which run_window_in_lanes() folds side by side.
bool suits_lanes(const Task& task);

void run_window_in_lanes(const Launch& launch);

/// f32 and f64 go to OpenBLAS.
void run_matmul(const Launch& launch);

/// Whether a Matmul is a thin product, as Limits has it.
inline bool is_thin(const Task& task) {
  return task.operands[1].dtype != task.operands[2].dtype;
}

void run_thin_matmul(const Launch& launch);

}  // namespace gpud::core::cpu
