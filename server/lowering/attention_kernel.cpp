#include "server/lowering/attention_kernel.hpp"

#include "kernels/tasks/axes.hpp"

namespace gpud::core::server {
namespace {

/// With fewer queries, a kernel's tiles are mostly empty and too few to fill the device.
constexpr int64_t least_queries = 16;

/// The kernels load features in pairs.
bool has_kernel_shape(const Heads& heads, const Limits& limits) {
  const size_t rows = heads.output.rank() - 2;
  const int64_t features = heads.output.shape().back();
  const auto reaches_keys = [&](const Operand& x) {
    return x.shape()[rows] <=
           longest_run(heads.dtype, std::max(std::abs(x.view.strides[rows]), 2 * features + 64),
                       limits);
  };
  return !heads.mask && heads.output.rank() <= max_rank && heads.output.dtype() == heads.dtype &&
         heads.query.shape().back() == features && features % 2 == 0 &&
         features <= max_attention_features && heads.output.shape()[rows] >= least_queries &&
         heads.key.shape()[rows] > 1 && reaches_keys(heads.key) && reaches_keys(heads.value);
}

bool is_aligned(const Operand& x, DType dtype) {
  return x.dtype() == dtype && has_aligned_rows(x.view, x.rank() - 1) &&
         x.view.strides[x.rank() - 2] >= x.shape().back();
}

}  // namespace

bool plan_attention_kernel(Planner& planner, const Heads& heads) {
  const Candidate& kernel = planner.kernel_for({Workload::Kind::attention, heads.dtype});
  if (kernel.number == 0 || !has_kernel_shape(heads, planner.limits())) return false;

  const auto aligned = [&](const Operand& x) {
    if (is_aligned(x, heads.dtype)) return x;
    const Operand distinct = x.with(without_repeated_matrices(x.view));
    const Operand copy = planner.aligned_temporary(heads.dtype, distinct.shape());
    planner.assign(copy, distinct);
    return copy.broadcast(x.shape());
  };
  const bool in_place = is_aligned(heads.output, heads.dtype);
  const std::vector operands{
      in_place ? heads.output : planner.aligned_temporary(heads.dtype, heads.output.shape()),
      aligned(heads.query), aligned(heads.key), aligned(heads.value)};

  const size_t rows = heads.output.rank() - 2;
  Task task{Attention{kernel.number, static_cast<float>(heads.scale), heads.causal_offset}, {}};
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    task.operands.push_back(
        slot < 2 ? insert_axis(operands[slot].view, rows + 1, heads.key.shape()[rows])
                 : insert_axis(operands[slot].view, rows, heads.query.shape()[rows]));
  }
  simplify_axes(task.operands, 0, 3);
  if (task.shape().size() > Attention::feature_axis + 1) return false;
  while (task.shape().size() <= Attention::feature_axis) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  planner.push(std::move(task), operands);
  if (!in_place) planner.assign(heads.output, operands[0]);
  return true;
}

}  // namespace gpud::core::server
