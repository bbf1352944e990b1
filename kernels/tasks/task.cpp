#include "kernels/tasks/task.hpp"

#include <cstdlib>

#include "base/bytes.hpp"

namespace gpud::core {
namespace {

/// The leading dimension, if the matrix is row-major. The stride of a single row or column is free.
std::optional<int64_t> row_major_leading(const View& view, size_t row_axis, size_t column_axis) {
  const int64_t columns = view.shape[column_axis];
  if (columns > 1 && view.strides[column_axis] != 1) return std::nullopt;
  if (view.shape[row_axis] == 1) return columns;
  if (view.strides[row_axis] < columns) return std::nullopt;
  return view.strides[row_axis];
}

MatmulProblem::Matrix matrix_of(const View& view, size_t row_axis, size_t column_axis) {
  const auto layout = blas_layout(view, row_axis, column_axis);
  if (!layout || view.rank() != 4) fail(ErrorKind::internal, "a matmul task was not normalised");
  const size_t batch = MatmulProblem::batch_axis;
  return {view.dtype, view.offset, view.shape[batch] > 1 ? view.strides[batch] : 0, *layout};
}

}  // namespace

std::vector<const Task*> members_of(const Task& task) {
  std::vector members{&task};
  for (const Task& sibling : task.siblings) members.push_back(&sibling);
  return members;
}

bool shares_rows(const Task& task) {
  for (const Step& step : task.before) {
    if (step.kind != Step::Kind::load) continue;
    const View& view = task.operands[step.slot];
    if (view.strides.back() != 0) return last_axis_is_innermost(view);
  }
  return true;
}

ByteRange binding_of(const View& view) {
  const ByteRange bytes = footprint(view);
  return {bytes.begin - bytes.begin % binding_alignment, round_up(bytes.end, binding_alignment)};
}

bool is_like_new(const View& view) {
  return view.offset % binding_alignment == 0 && is_contiguous(view);
}

bool has_aligned_rows(const View& view, size_t axis, int64_t alignment) {
  for (size_t other = 0; other < view.rank(); ++other) {
    const int64_t step = view.strides[other] * size_of(view.dtype);
    if (other != axis && view.shape[other] > 1 && (step < 0 || step % alignment != 0)) return false;
  }
  return view.offset % alignment == 0 && view.strides[axis] == 1;
}

bool last_axis_is_innermost(const View& view) {
  for (size_t axis = 0; axis + 1 < view.rank(); ++axis) {
    const int64_t stride = std::abs(view.strides[axis]);
    if (view.shape[axis] > 1 && stride != 0 && stride < std::abs(view.strides.back())) return false;
  }
  return true;
}

std::optional<BlasLayout> blas_layout(const View& view, size_t row_axis, size_t column_axis) {
  for (const bool transposed : {false, true}) {
    const size_t outer = transposed ? column_axis : row_axis;
    const size_t inner = transposed ? row_axis : column_axis;
    if (const auto leading = row_major_leading(view, outer, inner)) {
      return BlasLayout{transposed, *leading};
    }
  }
  return std::nullopt;
}

MatmulProblem::MatmulProblem(const Task& task)
    : batch(task.shape()[batch_axis]),
      m(task.shape()[m_axis]),
      n(task.shape()[n_axis]),
      k(task.shape()[k_axis]),
      c(matrix_of(task.operands[0], m_axis, n_axis)),
      a(matrix_of(task.operands[1], m_axis, k_axis)),
      b(matrix_of(task.operands[2], k_axis, n_axis)),
      accumulate(std::get<Matmul>(task.kind).accumulate) {}

}  // namespace gpud::core
