#include "backends/cpu/block_grid.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

template <class Bits>
void pick_block(const Task& task, const BlockGrid& grid, int64_t block) {
  constexpr auto size = static_cast<int64_t>(sizeof(Bits));
  const auto& pick = std::get<Pick>(task.kind);
  const Run to = grid.run(0, block);
  const Run from = grid.run(1, block);
  const Run indices = grid.run(2, block);
  const int64_t to_step = task.operands[0].strides.back();
  const int64_t from_step = task.operands[1].strides.back();
  const int64_t choices = task.shape().back();
  const int64_t length = grid.length(block);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t choice =
        load_unaligned<int32_t>(indices.first + 4 * i * indices.stride) - pick.first;
    if (choice < 0 || choice >= choices) continue;
    std::byte* place = to.first + (i * to.stride + choice * to_step) * size;
    std::memcpy(place, from.first + (i * from.stride + choice * from_step) * size, size);
  }
}

}  // namespace

void run_pick(const Task& task, HostMemory memory, ThreadPool& threads) {
  const BlockGrid grid(task, memory, task.shape().size() - 2);
  threads.for_ranges(grid.count(), grid.length(0), [&](int64_t begin, int64_t end) {
    visit_dtype(task.operands[0].dtype, [&]<class S>(S) {
      for (int64_t block = begin; block < end; ++block)
        pick_block<typename S::Bits>(task, grid, block);
    });
  });
}

}  // namespace gpud::core::cpu
