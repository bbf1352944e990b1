#include "kernels/assembly/launch.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "kernels/assembly/grids.hpp"

namespace gpud::core::kernels {
namespace {

/// Every API allows this many groups along each of two axes.
constexpr int64_t max_groups_per_axis = 65535;

/// PoCL compiles a kernel once more when a grid first has this many threads along an axis.
constexpr int64_t software_axis_threads = 65535;

int64_t rows_for(int64_t groups, const Variant& variant, const Target& target) {
  const int64_t widest =
      target.is_software ? (software_axis_threads - 1) / variant.group_size : max_groups_per_axis;
  return std::min(divide_up(groups, widest), max_groups_per_axis);
}

/// The dtype that stands for all of its size, so that one kernel copies them all.
DType same_sized(DType dtype) {
  constexpr std::array stand_ins{DType::u8, DType::f16, DType::i32, DType::i64};
  return stand_ins.at(std::countr_zero<uint64_t>(size_of(dtype)));
}

void add_expression(const Map& map, Variant& variant) {
  for (const Constant& constant : map.constants) variant.constants.push_back(constant.dtype);
  for (const Step& step : map.steps) {
    variant.steps.emplace_back(step.op, step.dtype, step.arguments);
  }
}

}  // namespace

Launch plan_launch(const Task& task, const Target& target) {
  Launch launch;
  Variant& variant = launch.variant;
  variant.rank = static_cast<int>(task.shape().size());
  variant.counters = static_cast<int>(task.counters);
  const Grid grid = plan_grid(task, target, variant);
  variant.dtypes.reserve(task.operands.size());
  launch.bindings.reserve(task.operands.size());
  launch.parameters.reserve((task.operands.size() + 2) * (task.shape().size() + 1));

  const int64_t grid_rows = rows_for(grid.groups, variant, target);
  launch.groups = {static_cast<uint32_t>(divide_up(grid.groups, grid_rows)),
                   static_cast<uint32_t>(grid_rows)};

  const auto add = [&](int64_t value) { launch.parameters.push_back(static_cast<int32_t>(value)); };
  for (const int64_t value : grid.own_parameters) add(value);
  for (const int64_t extent : task.shape()) add(extent);
  for (const View& view : task.operands) {
    uint64_t offset = view.offset;
    if (launch.bindings.size() < task.stored_operands()) {
      variant.dtypes.push_back(view.dtype);
      offset -= launch.bindings.emplace_back(binding_of(view)).begin;
    }
    const int64_t unit = unit_of(view.dtype);
    const int64_t units = size_of(view.dtype) / unit;
    add(static_cast<int64_t>(offset) / unit);
    for (size_t axis = 0; axis < view.rank(); ++axis) {
      add(view.shape[axis] > 1 ? view.strides[axis] * units : 0);
    }
  }

  if (const Map* map = task.expression()) {
    add_expression(*map, variant);
    for (const Constant& constant : map->constants) {
      add(static_cast<uint32_t>(constant.bits));
      add(static_cast<uint32_t>(constant.bits >> 32U));
    }
  }
  if (variant.copies_bits()) {
    std::ranges::transform(variant.dtypes, variant.dtypes.begin(), same_sized);
    std::ranges::transform(variant.constants, variant.constants.begin(), same_sized);
  }
  return launch;
}

}  // namespace gpud::core::kernels
