#include "kernels/assembly/chunk_grids.hpp"

#include <algorithm>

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

}  // namespace

Grid plan_scan(const Task& task, Variant& variant) {
  constexpr int64_t usual_span = 8;  // of one thread: a sector of memory, in f32
  const Scan& scan = std::get<Scan>(task.kind);
  variant.skeleton = Skeleton::scan;
  variant.total_dtype = scan.dtype;
  variant.has_carries = scan.has_carries;
  const int64_t length = std::min(scan.chunk, task.shape().back());
  const int64_t lanes =
      shares_rows(task) ? threads_for(divide_up(length, usual_span), variant.group_size) : 1;
  return {groups_for(task, lanes, variant),
          {row_count(task), lanes, scan.chunk, task.shape().back(), scan.bare_chunks}};
}

Grid plan_rank(const Task& task, Variant& variant) {
  const Rank& rank = std::get<Rank>(task.kind);
  const int64_t rows = row_count(task);
  const int64_t length = task.operands[Rank::value_slot].shape.back();
  variant.order = rank.order;
  variant.has_positions = rank.has_positions;
  if (rank.merges()) {
    variant.skeleton = Skeleton::merge;
    return {divide_up(rows * task.shape().back(), int64_t{variant.group_size}),
            {rows, rank.run, rank.chunk, length, rank.keep, rank.skipped}};
  }
  variant.skeleton = Skeleton::sort;
  variant.items = sorted_per_group / variant.group_size;
  const int64_t lanes = threads_for(divide_up<int64_t>(std::min(rank.chunk, length), variant.items),
                                    variant.group_size);
  return {groups_for(task, lanes, variant),
          {rows, lanes, rank.chunk, length, rank.keep, rank.first}};
}

}  // namespace gpud::core::kernels
