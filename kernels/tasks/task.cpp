#include "kernels/tasks/task.hpp"

#include <cstdlib>

#include "base/bytes.hpp"

namespace gpud::core {
namespace {

MatmulProblem::Matrix matrix_of(const View& view, size_t row_axis, size_t column_axis) {
  const auto layout = blas_layout(view, row_axis, column_axis);
  if (!layout || view.rank() != 4) fail(ErrorKind::internal, "a matmul task was not normalised");
  const size_t batch = MatmulProblem::batch_axis;
  return {view.dtype, view.offset, view.shape[batch] > 1 ? view.strides[batch] : 0, *layout};
}

}  // namespace

bool writes_operand(const Task& task, size_t slot) {
  if (const auto* kernel = std::get_if<UserKernel>(&task.kind)) return kernel->code->writes(slot);
  const auto* pick = std::get_if<Pick>(&task.kind);
  if (pick != nullptr && pick->reports && slot == Pick::report_slot) return true;
  return slot == 0 || has_step(task.after, Step::Kind::store, slot);
}

Axes grid_of(const Task& task) {
  Axes grid{};
  std::copy_n(task.constants.begin(), grid_axes, grid.begin());
  return grid;
}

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

int64_t results_per_chunk(const Task& task) {
  if (const auto* rank = std::get_if<Rank>(&task.kind)) return rank->keep;
  const auto* scan = std::get_if<Scan>(&task.kind);
  return scan != nullptr ? scan->chunk : 0;
}

int64_t chunk_count(const Task& task) {
  if (const auto* rank = std::get_if<Rank>(&task.kind))
    return divide_up(task.operands[Rank::value_slot].shape.back(), rank->chunk);
  return divide_up(task.shape().back(), std::get<Scan>(task.kind).chunk);
}

ByteRange binding_of(const View& view) {
  const ByteRange bytes = footprint(view);
  return {bytes.begin - bytes.begin % binding_alignment, round_up(bytes.end, binding_alignment)};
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
