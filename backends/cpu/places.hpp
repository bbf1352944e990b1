#pragma once

// Where a task's operands have the elements that a block of work takes.

#include "backends/cpu/block.hpp"
#include "backends/cpu/tasks.hpp"
#include "base/bytes.hpp"

namespace gpud::core::cpu {

/// Evenly spaced elements of one operand.
struct Place {
  std::byte* memory;  // null for a counter, unless its values have been written out
  int64_t first;      // in elements, as is the stride
  int64_t stride;

  Run run(DType dtype) const { return {dtype, memory + first * size_of(dtype), stride}; }
};

/// One for each operand.
using Places = std::array<Place, max_task_operands>;

/// From the `position`th element of the first `axes` axes on, along the last of those.
Places places_at(const Task& task, HostMemory memory, int64_t position, size_t axes);

/// From the same elements on, along the task's last axis.
Places along_last_axis(const Task& task, Places places);

/// From the `row`th of those elements on, along the task's last axis.
Places along_row(const Task& task, Places places, int64_t row);

/// Moves `count` elements along the task's last axis.
void advance(const Task& task, Places& places, int64_t count);

/// Likewise, along another.
inline void advance(const Task& task, Places& places, int64_t count, size_t axis) {
  for (size_t slot = 0; const View& view : task.operands)
    places[slot++].first += count * view.strides[axis];
}

/// Whether runs of `length` elements, one for each index of `axis`, make up one longer run.
inline bool lines_follow(const View& view, size_t axis, int64_t length, int64_t stride) {
  return view.shape[axis] == 1 || view.strides[axis] == length * stride;
}

/// Cuts one axis into blocks, and numbers the blocks of that axis and all before it.
class BlockGrid {
 public:
  BlockGrid(const Task& task, HostMemory memory, size_t axis)
      : task_(task),
        memory_(memory),
        axis_(axis),
        blocks_per_line_(divide_up(task.shape()[axis], block_length)) {}

  int64_t count() const {
    return element_count(task_.shape().without_last(task_.shape().size() - axis_)) *
           blocks_per_line_;
  }

  int64_t length(int64_t block) const {
    return std::min(block_length, task_.shape()[axis_] - block % blocks_per_line_ * block_length);
  }

  Places places(int64_t block) const {
    const int64_t position =
        block / blocks_per_line_ * task_.shape()[axis_] + block % blocks_per_line_ * block_length;
    return places_at(task_, memory_, position, axis_ + 1);
  }

 private:
  const Task& task_;
  HostMemory memory_;
  size_t axis_;
  int64_t blocks_per_line_;
};

/// Covers the positions from `begin` to `end` of the first `axes` axes with calls of body(places,
/// count), each for at most a block along the last of those axes.
template <class Body>
void for_strips(const Task& task, HostMemory memory, size_t axes, int64_t begin, int64_t end,
                Body body) {
  const int64_t line = axes > 0 ? task.shape()[axes - 1] : 1;
  while (begin < end) {
    const int64_t count = std::min({block_length, end - begin, line - begin % line});
    body(places_at(task, memory, begin, axes), count);
    begin += count;
  }
}

}  // namespace gpud::core::cpu
