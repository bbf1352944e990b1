// Maps and reductions: both walk their operands a block at a time.

#include "backends/cpu/block.hpp"
#include "backends/cpu/tasks.hpp"
#include "protocol/bytes.hpp"

namespace gpud::core::cpu {
namespace {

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

  Run run(size_t operand, int64_t block) const {
    const View& view = task_.operands[operand];
    int64_t index = block % blocks_per_line_ * block_length * view.strides[axis_];
    int64_t rest = block / blocks_per_line_;
    for (size_t axis = axis_; axis-- > 0;) {
      index += rest % view.shape[axis] * view.strides[axis];
      rest /= view.shape[axis];
    }
    return {view.dtype, memory_[operand] + view.offset + index * size_of(view.dtype),
            view.strides[axis_]};
  }

 private:
  const Task& task_;
  HostMemory memory_;
  size_t axis_;
  int64_t blocks_per_line_;
};

/// Blocks that stay with the thread, so that a small task allocates nothing.
std::span<Block> scratch(size_t count) {
  thread_local std::vector<Block> blocks;
  if (blocks.size() < count) blocks.resize(count);
  return blocks;
}

void evaluate(const Task& task, const BlockGrid& grid, int64_t block) {
  const std::vector<Step>& steps = std::get<Map>(task.kind).steps;
  const size_t inputs = task.operands.size() - 1;
  const int64_t length = grid.length(block);
  if (steps.empty() && inputs == 1) {
    copy_bits(grid.run(1, block), grid.run(0, block), length);
    return;
  }
  const std::span<Block> values = scratch(inputs + steps.size() + 1);
  size_t count = 0;
  for (; count < inputs; ++count) load(grid.run(count + 1, block), values[count], length);
  for (const Step& step : steps) {
    const auto [a, b, c] = step.arguments;
    if (step.op == Op::astype) {
      const DType from = a < inputs ? task.operands[a + 1].dtype : steps[a - inputs].dtype;
      convert(from, values[a], step.dtype, values[count++], length);
    } else {
      apply(step.op, step.dtype, values[a], values[b], values[c], values[count++], length);
    }
  }
  if (count == 0) fill(task.operands[0].dtype, 0, values[count++], length);
  store(values[count - 1], grid.run(0, block), length);
}

/// Running totals for up to a block of lanes.
class Totals {
 public:
  Totals(const Task& task, int64_t lanes)
      : op_(info(std::get<Reduce>(task.kind).op)), dtype_(accumulator_of(task.operands[0].dtype)) {
    fill(dtype_, op_.identity, totals_, lanes);
  }

  void add(const Run& run, int64_t count) {
    load(run, loaded_, count);
    convert(run.dtype, loaded_, dtype_, converted_, count);
    apply(op_.combine, dtype_, totals_, converted_, converted_, totals_, count);
  }

  void fold_lanes(int64_t lanes) { fold(op_.combine, dtype_, totals_, lanes); }
  void store_to(const Run& run, int64_t count) const { store(totals_, run, count); }

 private:
  const OpInfo& op_;
  DType dtype_;
  Block totals_;
  Block loaded_;
  Block converted_;
};

/// One output at a time, with the lanes along the reduced axis.
void reduce_along(const Task& task, HostMemory memory, ThreadPool& threads) {
  const BlockGrid grid(task, memory, task.shape().size() - 1);
  const int64_t blocks = divide_up(task.shape().back(), block_length);
  threads.for_ranges(grid.count() / blocks, task.shape().back(), [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * blocks; first < end * blocks; first += blocks) {
      Totals totals(task, grid.length(first));
      for (int64_t block = first; block < first + blocks; ++block) {
        totals.add(grid.run(1, block), grid.length(block));
      }
      totals.fold_lanes(grid.length(first));
      totals.store_to(grid.run(0, first), 1);
    }
  });
}

/// A block of outputs at a time, one lane each.
void reduce_across(const Task& task, HostMemory memory, ThreadPool& threads) {
  const BlockGrid grid(task, memory, task.shape().size() - 2);
  const View& input = task.operands[1];
  const int64_t step = input.strides.back() * size_of(input.dtype);
  threads.for_ranges(
      grid.count(), grid.length(0) * input.shape.back(), [&](int64_t begin, int64_t end) {
        for (int64_t block = begin; block < end; ++block) {
          Totals totals(task, grid.length(block));
          const Run first = grid.run(1, block);
          for (int64_t i = 0; i < input.shape.back(); ++i) {
            totals.add({first.dtype, first.first + i * step, first.stride}, grid.length(block));
          }
          totals.store_to(grid.run(0, block), grid.length(block));
        }
      });
}

}  // namespace

void run_map(const Task& task, HostMemory memory, ThreadPool& threads) {
  const BlockGrid grid(task, memory, task.shape().size() - 1);
  threads.for_ranges(grid.count(), grid.length(0), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) evaluate(task, grid, block);
  });
}

void run_reduce(const Task& task, HostMemory memory, ThreadPool& threads) {
  (last_axis_is_innermost(task.operands[1]) ? reduce_along : reduce_across)(task, memory, threads);
}

}  // namespace gpud::core::cpu
