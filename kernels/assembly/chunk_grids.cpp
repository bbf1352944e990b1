#include "kernels/assembly/chunk_grids.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"

namespace gpud::core::kernels {
namespace {

int64_t row_count(const Task& task) {
  return element_count(task.shape().without_last(1));
}

/// So many threads share each chunk.
int64_t groups_for(const Task& task, int64_t lanes, const Variant& variant) {
  return divide_up(row_count(task) * chunk_count(task), variant.group_size / lanes);
}

/// Threads that go through a chunk in order take 32 bytes of f32 each, if they share it at all.
int64_t lanes_for_fold(int64_t length, bool is_shared, const Variant& variant) {
  return is_shared ? threads_for(divide_up<int64_t>(length, 8), variant.group_size) : 1;
}

}  // namespace

Grid plan_scan(const Task& task, Variant& variant) {
  const Scan& scan = std::get<Scan>(task.kind);
  variant.skeleton = Skeleton::scan;
  variant.reduction = scan.op;
  variant.total_dtype = scan.dtype;
  variant.has_carries = scan.has_carries;
  const int64_t length = std::min(scan.chunk, task.shape().back());
  const int64_t lanes = lanes_for_fold(length, shares_rows(task), variant);
  return {groups_for(task, lanes, variant),
          {row_count(task), lanes, scan.chunk, task.shape().back(), scan.bare_chunks}};
}

Grid plan_rank(const Task& task, Variant& variant) {
  const Rank& rank = std::get<Rank>(task.kind);
  const int64_t rows = row_count(task);
  const View& values = task.operands[Rank::value_slot];
  const int64_t length = values.shape.back();
  variant.order = rank.order;
  variant.has_positions = rank.has_positions;
  if (rank.merges()) {
    variant.skeleton = Skeleton::merge;
    return {divide_up(rows * task.shape().back(), int64_t{variant.group_size}),
            {rows, rank.run, rank.chunk, length, rank.keep, rank.skipped}};
  }
  variant.skeleton = Skeleton::sort;
  const int64_t longest = std::min(rank.chunk, length);
  // A short row is sorted soonest with one pair for each thread.
  variant.items = rank.keep == 1                      ? 1
                  : longest <= 2 * variant.group_size ? 2
                                                      : sorted_per_group / variant.group_size;
  const int64_t lanes =
      rank.keep == 1 ? lanes_for_fold(longest, last_axis_is_innermost(values), variant)
                     : threads_for(divide_up<int64_t>(longest, variant.items), variant.group_size);
  return {groups_for(task, lanes, variant),
          {rows, lanes, rank.chunk, length, rank.keep, rank.first}};
}

int sorting_stages(const Task& task) {
  const Rank& rank = std::get<Rank>(task.kind);
  const auto doublings = [](int64_t length) {
    return static_cast<int>(std::bit_width<uint64_t>(length - 1));
  };
  const int merges = doublings(std::min(rank.chunk, task.operands[Rank::value_slot].shape.back()));
  int stages = 1;
  for (int merge = 0; merge < merges; ++merge) stages += std::min(merge, doublings(rank.keep)) + 1;
  return stages;
}

}  // namespace gpud::core::kernels
