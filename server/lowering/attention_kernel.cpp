#include "server/lowering/attention_kernel.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"

namespace gpud::core::server {
namespace {

/// With fewer queries, a kernel's tiles are mostly empty and too few to fill the device.
constexpr int64_t least_queries = 16;

/// The kernels load features in pairs.
bool has_kernel_shape(const Heads& heads, const Limits& limits) {
  const size_t rows = heads.output.rank() - 2;
  const Term features = heads.output.shape().back();
  const auto reaches_keys = [&](const Operand& x) {
    return x.shape()[rows] <=
           longest_run(heads.dtype, max(abs(x.view.strides[rows]), 2 * features + 64), limits);
  };
  return !heads.mask && heads.output.rank() <= max_rank && heads.output.dtype() == heads.dtype &&
         heads.output.shape()[rows] >= least_queries && heads.query.shape().back() == features &&
         features % 2 == 0 && features <= max_attention_features && heads.key.shape()[rows] > 1 &&
         reaches_keys(heads.key) && reaches_keys(heads.value);
}

bool is_aligned(const Operand& x, DType dtype) {
  return x.dtype() == dtype && has_aligned_rows(x.view, x.rank() - 1) &&
         x.view.strides[x.rank() - 2] >= x.shape().back();
}

}  // namespace

bool attend_in_one_kernel(Builder& builder, const Heads& heads) {
  const Candidate& kernel = builder.kernel_for({Workload::Kind::attention, heads.dtype});
  if (kernel.number == 0 || !has_kernel_shape(heads, builder.limits())) return false;

  const auto aligned = [&](const Operand& x) {
    return is_aligned(x, heads.dtype) ? x : builder.copy_of_matrices(x, heads.dtype, true);
  };
  const bool in_place = is_aligned(heads.output, heads.dtype);
  const Operand output =
      in_place ? heads.output : builder.aligned_temporary(heads.dtype, heads.output.shape());
  std::vector own{output, aligned(heads.query), aligned(heads.key), aligned(heads.value)};

  const size_t rows = heads.output.rank() - 2;
  std::vector<Layout> views;
  views.reserve(own.size());
  for (size_t slot = 0; slot < own.size(); ++slot) {
    views.push_back(slot < 2 ? insert_axis(own[slot].view, rows + 1, heads.key.shape()[rows])
                             : insert_axis(own[slot].view, rows, heads.query.shape()[rows]));
  }
  simplify_axes(views, 0, 3);
  if (views[0].rank() > Attention::feature_axis + 1) return false;
  for (size_t slot = 0; Operand & operand : own) {
    operand.view = views[slot++];
    while (operand.rank() <= Attention::feature_axis) operand = operand.expanded(0);
  }
  builder.add(
      {.kind = Attention{kernel.number, static_cast<float>(heads.scale), heads.causal_offset},
       .own = own,
       .after = Elementwise::storing_result(own[0], heads.dtype),
       .takes_after = builder.limits().follows_attention,
       .output_alignment = row_alignment});
  if (!in_place) builder.assign(heads.output, output);
  return true;
}

}  // namespace gpud::core::server
