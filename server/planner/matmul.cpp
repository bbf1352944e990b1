// Brings any matmul to the form of a Matmul task, copying only the operands that BLAS cannot take.

#include "server/planner/matmul.hpp"

#include "server/planner/axes.hpp"

namespace gpud::core::server {
namespace {

std::optional<BlasLayout> matrix_layout(const View& view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) return std::nullopt;
  }
  return blas_layout(view, view.rank() - 2, view.rank() - 1);
}

bool has_aligned_matrices(const View& view) {
  const std::optional<BlasLayout> layout = matrix_layout(view);
  return layout && has_aligned_rows(view, view.rank() - (layout->transposed ? 2 : 1));
}

/// The default, unless the product is large enough in every direction to fill a tuned kernel's
/// tiles.
Candidate choose_kernel(const Planner& planner, const Product& product, const Dims& c) {
  const int64_t outputs = element_count(c);
  const int64_t rows = product.b.rank() <= 2 ? outputs / c.back() : c[c.size() - 2];
  const int64_t width = std::min(rows, c.back());
  const int64_t depth = product.a.shape().back();
  if (std::min(width, depth) < 32 || outputs < (int64_t{1} << 21) / depth) return {};
  const bool is_large = width >= 256 && outputs >= int64_t{2048} * 2048;
  return planner.kernel_for({is_large ? Workload::Kind::large_matmul : Workload::Kind::small_matmul,
                             product.operand_dtype});
}

/// `input`, converted to `dtype`, as matrices that the device multiplies.
Operand as_factor(Planner& planner, const Operand& input, DType dtype, bool aligns) {
  const DType stored =
      planner.limits().matmul_dtypes.contains(dtype) ? dtype : accumulator_of(dtype);
  const View& view = input.view;
  const std::optional<BlasLayout> layout = matrix_layout(view);
  if (view.dtype == dtype && dtype == stored && layout && (!aligns || has_aligned_matrices(view)))
    return input;

  const auto as_stored = [&](const View& matrices) {
    return layout && layout->transposed ? transposed(matrices) : matrices;
  };
  const View distinct = as_stored(without_repeated_matrices(view));
  const Operand copy = aligns ? planner.aligned_temporary(stored, distinct.shape)
                              : planner.temporary(stored, distinct.shape);
  planner.assign(copy, Expression(input.with(distinct)).to(dtype));
  return copy.with(broadcast_to(as_stored(copy.view), view.shape));
}

/// Whether the product can be computed in `c` itself.
bool can_hold_product(const Operand& c, const Operand& a, const Operand& b, const Limits& limits) {
  if (!matrix_layout(c.view)) return false;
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

/// The operands are C, A, B and those of the epilogue, with one batch shape. They are left in the
/// task's order.
Task matmul_task(std::vector<Operand>& operands, KernelNumber kernel, const Map& epilogue = {}) {
  if (matrix_layout(operands[0].view).value().transposed) {
    std::swap(operands[1], operands[2]);
    for (Operand& operand : operands) operand.view = transposed(operand.view);
  }
  const View& c = operands[0].view;
  const size_t m_axis = c.rank() - 2;
  Task task{Matmul{.epilogue = epilogue, .kernel = kernel}, {}};
  for (const Operand& operand : operands)
    task.operands.push_back(insert_axis(operand.view, m_axis + 2, operands[1].shape().back()));
  task.operands[1] = insert_axis(operands[1].view, m_axis + 1, c.shape.back());
  task.operands[2] = insert_axis(transposed(operands[2].view), m_axis, c.shape[m_axis]);
  simplify_axes(task.operands, 0, 3);
  merge_batch_into_rows(task.operands);
  if (task.shape().size() == 3) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  const size_t rank = task.shape().size();
  std::get<Matmul>(task.kind).is_matvec =
      task.shape()[rank - 3] == 1 || task.shape()[rank - 2] == 1;
  return task;
}

bool can_fold(const Listing& epilogue, const Limits& limits) {
  return limits.folds_epilogues && epilogue.counters.empty() &&
         Matmul::own_operands + epilogue.operands.size() <= limits.max_operands;
}

View with_batch_of(const View& result, const View& factor) {
  Dims shape = result.shape.without_last(2);
  shape.push_back(factor.shape[factor.rank() - 2]);
  shape.push_back(factor.shape.back());
  return broadcast_to(factor, shape);
}

}  // namespace

bool multiply(Planner& planner, const Operand& output, const Product& product,
              const Listing* epilogue) {
  if (product.a.shape().back() == 0) {
    planner.assign(output, {false, output.dtype()});
    return false;
  }
  const auto as_matrix = [&](Operand result) {
    if (product.b.rank() == 1) result = result.expanded(result.rank());
    return product.a.rank() == 1 ? result.expanded(result.rank() - 1) : result;
  };
  const Operand c = as_matrix(output);
  const Candidate kernel = choose_kernel(planner, product, c.shape());
  const auto factor = [&](const Operand& given, size_t missing_axis) {
    const Operand matrix = given.rank() == 1 ? given.expanded(missing_axis) : given;
    return as_factor(planner, matrix.with(with_batch_of(c.view, matrix.view)),
                     product.operand_dtype, kernel.uses_matrix_units);
  };
  const Operand a = factor(product.a, 0);
  const Operand b = factor(product.b, 1);

  const bool holds = can_hold_product(c, a, b, planner.limits());
  const bool in_place = holds && (!kernel.aligns_output || has_aligned_matrices(c.view));
  std::vector operands{c, a, b};
  if (!in_place) {
    const DType dtype = holds ? c.dtype() : accumulator_of(a.dtype());
    operands[0] = kernel.aligns_output ? planner.aligned_temporary(dtype, c.shape())
                                       : planner.temporary(dtype, c.shape());
  }
  Task plain = matmul_task(operands, kernel.number);

  if (in_place && epilogue != nullptr && !kernel.uses_matrix_units &&
      can_fold(*epilogue, planner.limits())) {
    std::vector all{c, a, b};
    for (const Operand& operand : epilogue->operands)
      all.push_back(as_matrix(operand.broadcast(output.shape())));
    // Operands that keep axes from merging could change the kernel, and with it the bits.
    if (Task folded = matmul_task(all, kernel.number, epilogue->map);
        folded.shape() == plain.shape()) {
      planner.push(std::move(folded), all);
      return true;
    }
  }
  planner.push(std::move(plain), operands);
  if (!in_place) planner.assign(c, operands[0]);
  return false;
}

}  // namespace gpud::core::server
