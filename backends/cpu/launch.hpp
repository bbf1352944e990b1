#pragma once

#include <memory>

#include "backends/cpu/tasks.hpp"
#include "backends/interface/device.hpp"

namespace gpud::core::cpu {

void run_task(const Task& task, std::span<Memory* const> memory, ThreadPool& threads);

/// Compiles each task's formulas once, where run_task() does so every time.
std::unique_ptr<Sequence> record_tasks(std::span<const BoundTask> tasks, ThreadPool& threads);

}  // namespace gpud::core::cpu
