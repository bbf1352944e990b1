// Brings any matmul to the form of a Matmul task, copying only the operands that BLAS cannot take.

#include "server/lowering/matmul.hpp"

#include "kernels/tasks/axes.hpp"
#include "kernels/tasks/code_size.hpp"

namespace gpud::core::server {
namespace {

std::optional<BlasLayout> matrix_layout(const View& view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) return std::nullopt;
  }
  return blas_layout(view, view.rank() - 2, view.rank() - 1);
}

bool has_aligned_matrices(const View& view, int64_t alignment = row_alignment) {
  const std::optional<BlasLayout> layout = matrix_layout(view);
  return layout && has_aligned_rows(view, view.rank() - (layout->transposed ? 2 : 1), alignment);
}

/// The default, unless the product is large enough in every direction to fill a tuned kernel's
/// tiles.
Candidate choose_kernel(const Planner& planner, const Product& product, const Dims& c) {
  if (planner.limits().portable_dtypes.contains(product.operand_dtype))
    return {.is_portable = true};
  const int64_t outputs = element_count(c);
  const int64_t rows = product.b.rank() <= 2 ? outputs / c.back() : c[c.size() - 2];
  const int64_t width = std::min(rows, c.back());
  const int64_t depth = product.a.shape().back();
  if (std::min(width, depth) < 32 || outputs < (int64_t{1} << 21) / depth) return {};
  const bool is_large = width >= 256 && outputs >= int64_t{2048} * 2048;
  return planner.kernel_for({is_large ? Workload::Kind::large_matmul : Workload::Kind::small_matmul,
                             product.operand_dtype});
}

Dims with_matrix(const Dims& shape, int64_t rows, int64_t columns) {
  Dims result = shape.without_last(2);
  result.push_back(rows);
  result.push_back(columns);
  return result;
}

/// The first rows and columns of each matrix, as many as `shape` has.
Operand corner(const Operand& matrices, const Dims& shape) {
  const size_t last = shape.size() - 1;
  return matrices.part(last - 1, 0, shape[last - 1]).part(last, 0, shape[last]);
}

bool is_transposed(const View& view) {
  const std::optional<BlasLayout> layout = matrix_layout(view);
  return layout && layout->transposed;
}

/// `input`, converted to `dtype` and widened with zeros to `shape`, as matrices that the device
/// multiplies.
Operand as_factor(Planner& planner, const Operand& input, DType dtype, const Dims& shape,
                  bool aligns) {
  const DType stored =
      planner.limits().matmul_dtypes.contains(dtype) ? dtype : accumulator_of(dtype);
  const View& view = input.view;
  if (view.dtype == dtype && dtype == stored && view.shape == shape &&
      (aligns ? has_aligned_matrices(view) : matrix_layout(view).has_value())) {
    return input;
  }

  const bool turns = is_transposed(view);
  const auto as_stored = [&](const View& matrices) {
    return turns ? transposed(matrices) : matrices;
  };
  const size_t last = view.rank() - 1;
  const View distinct = as_stored(without_repeated_matrices(view));
  const Dims wide =
      with_matrix(distinct.shape, shape[turns ? last : last - 1], shape[turns ? last - 1 : last]);
  const Operand copy =
      aligns ? planner.aligned_temporary(stored, wide) : planner.temporary(stored, wide);
  planner.assign(corner(copy, distinct.shape), Expression(input.with(distinct)).to(dtype));
  for (const size_t axis : {last - 1, last}) {
    const int64_t filled = distinct.shape[axis];
    planner.assign(copy.part(axis, filled, wide[axis] - filled), {false, stored});
  }
  return copy.with(broadcast_to(as_stored(copy.view), shape));
}

/// Whether a device with no kernel for 16-bit floats takes these factors all the same.
bool is_thin(const Operand& a, const Operand& b, DType dtype, const Limits& limits) {
  const auto runs_along_k = [&](const View& factor) {
    return factor.dtype == dtype && factor.strides.back() == 1 && matrix_layout(factor);
  };
  return !limits.matmul_dtypes.contains(dtype) && accumulator_of(dtype) == DType::f32 &&
         a.shape()[a.rank() - 2] <= Limits::most_thin_rows && runs_along_k(a.view) &&
         runs_along_k(transposed(b.view));
}

int64_t uncut_depth(const Operand& a, const Operand& b, const Limits& limits) {
  return std::min({limits.max_depth, longest_timely_depth(limits.rates),
                   longest_run(a.dtype(), a.view.strides.back(), limits),
                   longest_run(a.dtype(), transposed(b.view).strides.back(), limits)});
}

/// Whether the product can be computed in `c` itself.
bool can_hold_product(const Operand& c, const Operand& a, const Operand& b, const Limits& limits) {
  if (!matrix_layout(c.view)) return false;
  const DType dtype = a.view.dtype;
  if (c.view.dtype == accumulator_of(dtype)) return true;
  return c.view.dtype == dtype && limits.matmul_dtypes.contains(dtype) &&
         a.view.shape.back() <= uncut_depth(a, b, limits);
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
Task matmul_task(std::vector<Operand>& operands, const Candidate& kernel,
                 const Listing* epilogue = nullptr) {
  if (matrix_layout(operands[0].view).value().transposed) {
    std::swap(operands[1], operands[2]);
    for (Operand& operand : operands) operand.view = transposed(operand.view);
  }
  const View& c = operands[0].view;
  const size_t m_axis = c.rank() - 2;
  Task task{Matmul{.kernel = kernel.number, .is_portable = kernel.is_portable}, {}};
  for (const Operand& operand : operands)
    task.operands.push_back(insert_axis(operand.view, m_axis + 2, operands[1].shape().back()));
  task.operands[1] = insert_axis(operands[1].view, m_axis + 1, c.shape.back());
  task.operands[2] = insert_axis(transposed(operands[2].view), m_axis, c.shape[m_axis]);
  simplify_axes(task.operands, 0, 3);
  merge_batch_into_rows(task.operands);
  if (task.shape().size() == 3) {
    for (View& view : task.operands) view = insert_axis(view, 0);
  }
  if (epilogue == nullptr || code_size(epilogue->formula) == 0) return task;
  task.constants = epilogue->constants;
  task.after = epilogue->formula;
  for (Step& step : task.after) {
    if (step.kind == Step::Kind::load) ++step.slot;
  }
  task.after[0] = {Step::Kind::result, task.after[0].dtype};
  return task;
}

/// Queues a Matmul, or in its place a Matvec.
void push_product(Planner& planner, Task task, std::vector<Operand> operands) {
  const size_t n_axis = task.shape().size() - 2;
  const Limits& limits = planner.limits();
  const bool is_ours = limits.folds_epilogues || std::get<Matmul>(task.kind).is_portable;
  const size_t unit_axis = task.shape()[n_axis] == 1 ? n_axis : n_axis - 1;
  if (limits.has_matvec && is_ours && task.shape()[unit_axis] == 1) {
    if (unit_axis != n_axis) {
      std::swap(task.operands[1], task.operands[2]);
      std::swap(operands[1], operands[2]);
    }
    for (View& view : task.operands) view = remove_axis(view, unit_axis);
    task.kind = Matvec{operands[0].dtype()};
    if (task.after.empty()) task.after = storing_result(operands[0].dtype());
  }
  planner.push(std::move(task), operands);
}

/// With an epilogue k is never cut, so there is none where it might have been.
bool keeps_depth_whole(Task plain, const Operand& a, const Operand& b, const Limits& limits) {
  while (plain.shape().size() > 4) {
    for (View& view : plain.operands) view = remove_axis(view, 0);
  }
  const int64_t depth = a.shape().back();
  return depth == 1 || (depth <= uncut_depth(a, b, limits) &&
                        estimate_seconds(plain, limits.rates) <= slice_seconds);
}

/// Slices are cut without regard to an epilogue, so one that could outlast a slice is left to a
/// Map.
bool can_fold(const Listing& epilogue, const Dims& c, const Limits& limits) {
  return limits.folds_epilogues && epilogue.counters.empty() &&
         Matmul::own_operands + epilogue.operands.size() <= limits.max_operands &&
         estimate_seconds(epilogue.formula, static_cast<double>(element_count(c)), limits.rates) <=
             slice_seconds;
}

View with_batch_of(const View& result, const View& factor) {
  return broadcast_to(
      factor, with_matrix(result.shape, factor.shape[factor.rank() - 2], factor.shape.back()));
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
  const auto batched = [&](const Operand& given, size_t missing_axis) {
    const Operand matrix = given.rank() == 1 ? given.expanded(missing_axis) : given;
    return matrix.with(with_batch_of(c.view, matrix.view));
  };
  Operand a = batched(product.a, 0);
  Operand b = batched(product.b, 1);

  const int64_t unit = kernel.alignment == Alignment::all_and_lengths
                           ? row_alignment / size_of(product.operand_dtype)
                           : 1;
  const bool has_rows_along_m = is_transposed(a.view) || is_transposed(c.view);
  const int64_t m = round_up(c.shape()[c.rank() - 2], has_rows_along_m ? unit : 1);
  const int64_t n = round_up(c.shape().back(), unit);
  const int64_t k = round_up(a.shape().back(), unit);
  const bool aligns = kernel.alignment != Alignment::none;
  if (!is_thin(a, b, product.operand_dtype, planner.limits())) {
    a = as_factor(planner, a, product.operand_dtype, with_matrix(c.shape(), m, k), aligns);
    b = as_factor(planner, b, product.operand_dtype, with_matrix(c.shape(), k, n), aligns);
  }

  const Dims wide = with_matrix(c.shape(), m, n);
  const bool aligns_output = kernel.alignment >= Alignment::all;
  const bool holds = can_hold_product(c, a, b, planner.limits());
  const bool in_place =
      holds && wide == c.shape() &&
      (!aligns_output || has_aligned_matrices(c.view, result_alignment(c.dtype())));
  std::vector operands{c, a, b};
  if (!in_place) {
    const DType dtype = holds ? c.dtype() : accumulator_of(a.dtype());
    operands[0] =
        aligns_output ? planner.aligned_temporary(dtype, wide) : planner.temporary(dtype, wide);
  }
  Task plain = matmul_task(operands, kernel);

  if (in_place && epilogue != nullptr && !aligns &&
      can_fold(*epilogue, c.shape(), planner.limits()) &&
      keeps_depth_whole(plain, a, b, planner.limits())) {
    std::vector all{c, a, b};
    for (const Operand& operand : epilogue->operands)
      all.push_back(as_matrix(operand.broadcast(output.shape())));
    // Operands that keep axes from merging could change the kernel, and with it the bits.
    if (Task folded = matmul_task(all, kernel, epilogue); folded.shape() == plain.shape()) {
      push_product(planner, std::move(folded), all);
      return true;
    }
  }
  push_product(planner, std::move(plain), operands);
  if (!in_place) planner.assign(c, corner(operands[0], c.shape()));
  return false;
}

}  // namespace gpud::core::server
