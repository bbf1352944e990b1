// Maps and reductions: both walk their operands a block at a time.

#include "backends/cpu/block_grid.hpp"

namespace gpud::core::cpu {
namespace {

/// Blocks that stay with the thread, so that a small task allocates nothing.
std::span<Block> scratch(size_t count) {
  thread_local std::vector<Block> blocks;
  if (blocks.size() < count) blocks.resize(count);
  return blocks;
}

/// A constant as memory that every element reads.
Run run_of(Constant& constant) {
  return {constant.dtype, reinterpret_cast<std::byte*>(&constant.bits), 0};
}

/// Evaluates a Map for the blocks from `begin` to `end`.
void evaluate(const Task& task, const BlockGrid& grid, int64_t begin, int64_t end) {
  const auto& map = std::get<Map>(task.kind);
  const size_t inputs = task.operands.size() - 1;
  const std::span<Block> values = scratch(inputs + map.constants.size() + map.steps.size());
  thread_local std::vector<DType> dtypes;
  dtypes.clear();
  for (size_t i = 0; i < inputs; ++i) dtypes.push_back(task.operands[i + 1].dtype);
  for (Constant constant : map.constants) {
    load(run_of(constant), values[dtypes.size()], grid.length(0));
    dtypes.push_back(constant.dtype);
  }
  const size_t first_step = dtypes.size();
  for (const Step& step : map.steps) dtypes.push_back(step.dtype);

  for (int64_t block = begin; block < end; ++block) {
    const int64_t length = grid.length(block);
    for (size_t slot = 1; slot <= inputs; ++slot) {
      if (slot < task.stored_operands()) {
        load(grid.run(slot, block), values[slot - 1], length);
      } else {
        count_from(grid.start(slot, block), task.operands[slot].strides.back(), values[slot - 1],
                   length);
      }
    }
    for (size_t next = first_step; const Step& step : map.steps) {
      const auto [a, b, c] = step.arguments;
      if (step.op == Op::astype) {
        convert(dtypes[a], values[a], step.dtype, values[next++], length);
      } else {
        apply(step.op, step.dtype, values[a], values[b], values[c], values[next++], length);
      }
    }
    store(values[dtypes.size() - 1], grid.run(0, block), length);
  }
}

/// As evaluate, for a Map that copies an input or a constant.
void copy_blocks(const Task& task, const BlockGrid& grid, int64_t begin, int64_t end) {
  const std::vector<Constant>& constants = std::get<Map>(task.kind).constants;
  Constant constant = constants.empty() ? Constant{} : constants[0];
  for (int64_t block = begin; block < end; ++block) {
    copy_bits(constants.empty() ? grid.run(1, block) : run_of(constant), grid.run(0, block),
              grid.length(block));
  }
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
  const bool copies = std::get<Map>(task.kind).steps.empty() && task.counters == 0;
  threads.for_ranges(grid.count(), grid.length(0), [&](int64_t begin, int64_t end) {
    (copies ? copy_blocks : evaluate)(task, grid, begin, end);
  });
}

void run_reduce(const Task& task, HostMemory memory, ThreadPool& threads) {
  const Dims& shape = task.shape();
  const bool is_short =
      shape.size() > 1 && shape.back() < std::min(short_line, shape[shape.size() - 2]);
  const bool along = last_axis_is_innermost(task.operands[1]) && !is_short;
  (along ? reduce_along : reduce_across)(task, memory, threads);
}

}  // namespace gpud::core::cpu
