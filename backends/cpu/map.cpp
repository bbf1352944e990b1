#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {

void run_map(const Launch& launch) {
  const BlockGrid grid(launch.task, launch.memory, launch.task.shape().size() - 1);
  const int64_t most = grid.length(0);
  launch.threads.share(grid.count(), most * launch.after.cost, [&](Items& blocks) {
    Evaluator after(launch, most);
    while (const auto block = blocks.next())
      after.evaluate(grid.places(*block), grid.length(*block));
  });
}

}  // namespace gpud::core::cpu
