#include "server/lowering/split_sums.hpp"

#include "server/lowering/reducing.hpp"

namespace gpud::core::server {

int64_t groups_in_core(const Candidate& kernel) {
  constexpr int64_t sums_in_core = 32768;
  return sums_in_core / (kernel.tile_rows * kernel.tile_columns);
}

int64_t parts_to_fill(const Limits& limits, Term groups, int64_t groups_per_core, Term units,
                      int64_t least_units) {
  return max(min(limits.cores * groups_per_core / groups, units / least_units), 1).pinned();
}

int64_t equal_parts(Term units, int64_t most) {
  while (units % most != 0) --most;
  return most;
}

Operand in_parts_of_k(const Operand& matrices, int64_t parts) {
  const size_t last = matrices.rank() - 1;
  Operand result = matrices.split(last, parts, matrices.shape()[last] / parts).expanded(0, parts);
  result.view.strides[0] = result.view.strides[last + 1];
  return result.with(remove_axis(result.view, last + 1));
}

Operand sum_of_parts(Builder& builder, DType dtype, const Extents& shape, int64_t parts,
                     const std::function<void(const Operand&)>& multiply) {
  Extents by_part{parts};
  for (const Term extent : shape) by_part.push_back(extent);
  const Operand sums = builder.aligned_temporary(dtype, by_part);
  multiply(sums);
  const Operand total = parts > 1 ? reduce(builder, Op::sum, dtype, sums, AxisSet::only(0)) : sums;
  return total.with(remove_axis(total.view, 0));
}

}  // namespace gpud::core::server
