// Brings any matmul to the form of a Matmul task, copying only the operands that BLAS cannot take.

#include "protocol/view_transforms.hpp"
#include "server/planner/axes.hpp"
#include "server/planner/planner.hpp"

namespace gpud::core::server {
namespace {

std::optional<BlasLayout> matrix_layout(const View& view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) return std::nullopt;
  }
  return blas_layout(view, view.rank() - 2, view.rank() - 1);
}

View transposed(View view) {
  const size_t last = view.rank() - 1;
  std::swap(view.shape[last - 1], view.shape[last]);
  std::swap(view.strides[last - 1], view.strides[last]);
  return view;
}

/// `input`, converted to `dtype`, as matrices that the device multiplies.
Operand as_factor(Planner& planner, const Operand& input, DType dtype) {
  const DType stored =
      planner.limits().matmul_dtypes.contains(dtype) ? dtype : accumulator_of(dtype);
  const View& view = input.view;
  const std::optional<BlasLayout> layout = matrix_layout(view);
  if (view.dtype == dtype && dtype == stored && layout) return input;

  View distinct = view;
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  const Operand copy = planner.temporary(
      layout && layout->transposed ? transposed(contiguous_view(stored, transposed(distinct).shape))
                                   : contiguous_view(stored, distinct.shape));
  std::vector<Step> steps;
  if (view.dtype != dtype) steps.push_back({Op::astype, dtype, {0}});
  if (dtype != stored) steps.push_back({Op::astype, stored, {static_cast<uint8_t>(steps.size())}});
  planner.map(copy, {input.with(distinct)}, std::move(steps));
  return copy.with(broadcast_to(copy.view, view.shape));
}

/// Whether the product can be computed in `c` itself.
bool can_hold_product(const Operand& c, const Operand& a, const Operand& b, const Limits& limits) {
  if (!matrix_layout(c.view) || c.overlaps(a) || c.overlaps(b)) return false;
  const DType dtype = a.view.dtype;
  if (c.view.dtype == accumulator_of(dtype)) return true;
  const int64_t uncut_depth =
      std::min({limits.max_depth, longest_run(dtype, a.view.strides.back(), limits),
                longest_run(dtype, transposed(b.view).strides.back(), limits)});
  return c.view.dtype == dtype && a.view.shape.back() <= uncut_depth;
}

/// Rows that share one B make one tall matrix, which is much faster than many short ones.
void merge_batch_into_rows(std::vector<View>& views) {
  const size_t m_axis = views[0].rank() - 3;
  if (m_axis == 0) return;
  std::vector<View> merged = views;
  if (merged[0].shape[m_axis] == 1) {
    for (View& view : merged) view.strides[m_axis] = view.strides[m_axis - 1];
  }
  if (merged[2].strides[m_axis] != 0 || !can_merge_axes(merged, m_axis - 1, m_axis)) return;
  for (View& view : merged) {
    view.shape[m_axis] *= view.shape[m_axis - 1];
    view = remove_axis(view, m_axis - 1);
  }
  const auto c_layout = blas_layout(merged[0], m_axis - 1, m_axis);
  if (c_layout && !c_layout->transposed && blas_layout(merged[1], m_axis - 1, m_axis + 1)) {
    views = merged;
  }
}

/// The operands have one batch shape.
void multiply(Planner& planner, Operand c, Operand a, Operand b) {
  if (matrix_layout(c.view).value().transposed) {
    std::swap(a, b);
    for (Operand* operand : {&a, &b, &c}) operand->view = transposed(operand->view);
  }
  const size_t m_axis = c.view.rank() - 2;
  const int64_t m = c.view.shape[m_axis];
  Task task{Matmul{},
            {insert_axis(c.view, m_axis + 2, a.view.shape.back()),
             insert_axis(a.view, m_axis + 1, c.view.shape.back()),
             insert_axis(transposed(b.view), m_axis, m)}};
  simplify_axes(task.operands, 0, 3);
  merge_batch_into_rows(task.operands);
  if (task.shape().size() == 3) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  planner.push(std::move(task), {c.block, a.block, b.block});
}

View with_batch_of(const View& result, const View& factor) {
  Dims shape = result.shape.without_last(2);
  shape.push_back(factor.shape[factor.rank() - 2]);
  shape.push_back(factor.shape.back());
  return broadcast_to(factor, shape);
}

}  // namespace

void plan_matmul(Planner& planner, const Call& call) {
  Operand a = call.inputs[0];
  Operand b = call.inputs[1];
  Operand c = call.output;
  if (a.view.shape.back() == 0) {
    planner.map(c, {}, {});
    return;
  }
  if (b.view.rank() == 1) {
    b.view = insert_axis(b.view, 1);
    c.view = insert_axis(c.view, c.view.rank());
  }
  if (a.view.rank() == 1) {
    a.view = insert_axis(a.view, 0);
    c.view = insert_axis(c.view, c.view.rank() - 1);
  }
  a = as_factor(planner, a.with(with_batch_of(c.view, a.view)), call.signature.operand_dtype);
  b = as_factor(planner, b.with(with_batch_of(c.view, b.view)), call.signature.operand_dtype);

  if (can_hold_product(c, a, b, planner.limits())) {
    multiply(planner, c, a, b);
    return;
  }
  const Operand product =
      planner.temporary(contiguous_view(accumulator_of(a.view.dtype), c.view.shape));
  multiply(planner, product, a, b);
  planner.assign(c, product);
}

}  // namespace gpud::core::server
