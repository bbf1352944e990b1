#pragma once

#include "backends/cpu/block.hpp"
#include "backends/cpu/tasks.hpp"
#include "base/bytes.hpp"

namespace gpud::core::cpu {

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

  /// Where a block starts in an operand's allocation, in elements.
  int64_t start(size_t operand, int64_t block) const {
    const View& view = task_.operands[operand];
    int64_t index = block % blocks_per_line_ * block_length * view.strides[axis_];
    int64_t rest = block / blocks_per_line_;
    for (size_t axis = axis_; axis-- > 0;) {
      index += rest % view.shape[axis] * view.strides[axis];
      rest /= view.shape[axis];
    }
    return static_cast<int64_t>(view.offset) / size_of(view.dtype) + index;
  }

  Run run(size_t operand, int64_t block) const {
    const View& view = task_.operands[operand];
    return {view.dtype, memory_[operand] + start(operand, block) * size_of(view.dtype),
            view.strides[axis_]};
  }

 private:
  const Task& task_;
  HostMemory memory_;
  size_t axis_;
  int64_t blocks_per_line_;
};

}  // namespace gpud::core::cpu
