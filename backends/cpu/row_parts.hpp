#pragma once

// Sharing out a task whose rows each have several parts that do not depend on each other.

#include "backends/cpu/places.hpp"

namespace gpud::core::cpu {

/// Whether blocks are better run across the rows, for parts of `length` elements.
inline bool suits_running_across(const Task& task, int64_t length, bool rows_are_contiguous) {
  const Dims& shape = task.shape();
  const int64_t side_by_side = shape.size() > 1 ? shape[shape.size() - 2] : 1;
  return length < std::min(short_line, side_by_side) ||
         (!rows_are_contiguous && side_by_side >= short_line);
}

struct RowParts {
  int64_t count;  // in each row
  int64_t cost;   // of each, as ThreadPool counts
  bool runs_across;
};

/// Each thread makes a Worker of the launch. It calls its run_across(rows, row count, part) for up
/// to a block of rows, or else its run_along(row, part) for each.
template <class Worker>
void share_row_parts(const Launch& launch, const RowParts& parts) {
  const Task& task = launch.task;
  const int64_t rows = element_count(task.shape().without_last(1));
  const int64_t at_once = std::min(
      rows, parts.runs_across ? block_length : divide_up(ThreadPool::item_cost, parts.cost));
  launch.threads.share(
      divide_up(rows, at_once) * parts.count, at_once * parts.cost, [&](Items& items) {
        Worker worker(launch);
        while (const auto item = items.next()) {
          const int64_t part = *item % parts.count;
          const int64_t first = *item / parts.count * at_once;
          for_strips(task, launch.memory, task.shape().size() - 1, first,
                     std::min(first + at_once, rows), [&](const Places& strip, int64_t count) {
                       if (parts.runs_across) {
                         worker.run_across(strip, count, part);
                         return;
                       }
                       for (int64_t row = 0; row < count; ++row)
                         worker.run_along(along_row(task, strip, row), part);
                     });
        }
      });
}

}  // namespace gpud::core::cpu
