#pragma once

// Sharing out a task whose rows each have several parts that do not depend on each other.

#include "backends/cpu/places.hpp"

namespace gpud::core::cpu {

/// How many rows a block could run across.
inline int64_t rows_side_by_side(const Task& task) {
  const Dims& shape = task.shape();
  return shape.size() > 1 ? shape[shape.size() - 2] : 1;
}

/// Whether it is better to load across the rows, for parts of `length` elements.
inline bool suits_loading_across(const Task& task, int64_t length, bool rows_are_innermost) {
  return length < std::min(short_line, rows_side_by_side(task)) ||
         (!rows_are_innermost && rows_side_by_side(task) >= short_line);
}

struct RowParts {
  int64_t count;            // in each row
  int64_t cost;             // of each, as ThreadPool counts
  bool wants_whole_blocks;  // of rows
};

/// Each thread makes a Worker of the launch, and calls its run(rows, row count, part) for up to a
/// block of rows at a time.
template <class Worker>
void share_row_parts(const Launch& launch, const RowParts& parts) {
  const Task& task = launch.task;
  const int64_t rows = element_count(task.shape().without_last(1));
  const int64_t at_once = std::min(
      rows, parts.wants_whole_blocks ? block_length : divide_up(ThreadPool::item_cost, parts.cost));
  launch.threads.share(
      divide_up(rows, at_once) * parts.count, at_once * parts.cost, [&](Items& items) {
        Worker worker(launch);
        while (const auto item = items.next()) {
          const int64_t part = *item % parts.count;
          const int64_t first = *item / parts.count * at_once;
          for_strips(task, launch.memory, task.shape().size() - 1, first,
                     std::min(first + at_once, rows),
                     [&](const Places& strip, int64_t count) { worker.run(strip, count, part); });
        }
      });
}

}  // namespace gpud::core::cpu
