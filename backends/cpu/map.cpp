#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {

void run_map(const Task& task, HostMemory memory, ThreadPool& threads) {
  const BlockGrid grid(task, memory, task.shape().size() - 1);
  threads.for_ranges(grid.count(), grid.length(0), [&](int64_t begin, int64_t end) {
    Evaluator after(task, task.after, scratch(task.after.size()), grid.length(0));
    for (int64_t block = begin; block < end; ++block)
      after.evaluate(grid.places(block), grid.length(block));
  });
}

}  // namespace gpud::core::cpu
