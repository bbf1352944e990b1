#include "kernels/launch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "protocol/bytes.hpp"
#include "protocol/overloaded.hpp"

namespace gpud::core::kernels {
namespace {

/// Every API allows this many groups along each of two axes.
constexpr int64_t max_groups_per_axis = 65535;

/// Fastest first.
constexpr std::array tiles{Tile{16, 2, 16}, Tile{16, 2, 8}, Tile{8, 1, 16}, Tile{8, 1, 8}};

struct Grid {
  int64_t groups;
  std::array<int64_t, own_parameter_count> own_parameters;
};

int default_group_size(const Target& target) {
  return static_cast<int>(std::bit_floor(std::min<uint64_t>(target.max_group_size, 256)));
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

Grid plan_map(const Task& task, const Target& target, Variant& variant) {
  variant.skeleton = Skeleton::map;
  variant.group_size = default_group_size(target);
  const int64_t count = element_count(task.shape());
  return {divide_up(count, int64_t{variant.group_size} * map_items_per_thread), {count}};
}

Grid plan_pick(const Task& task, const Pick& pick, const Target& target, Variant& variant) {
  variant.skeleton = Skeleton::pick;
  variant.group_size = default_group_size(target);
  const int64_t count = element_count(task.shape().without_last(1));
  return {divide_up(count, int64_t{variant.group_size}), {count, pick.first}};
}

Grid plan_reduce(const Task& task, const Reduce& reduce, const Target& target, Variant& variant) {
  variant.skeleton = Skeleton::reduce;
  variant.group_size = default_group_size(target);
  variant.reduction = reduce.op;

  // Neighbouring threads should read neighbouring elements: along the axis, or else across outputs.
  const auto worthwhile = static_cast<int64_t>(std::bit_floor<uint64_t>(task.shape().back() / 4));
  const int64_t lanes = last_axis_is_innermost(task.operands[1])
                            ? std::clamp<int64_t>(worthwhile, 1, variant.group_size)
                            : 1;
  const int64_t outputs = element_count(task.shape().without_last(1));
  return {divide_up(outputs, variant.group_size / lanes), {outputs, lanes}};
}

Tile choose_tile(const MatmulProblem& problem, const Target& target) {
  const int64_t lane_size = size_of(accumulator_of(problem.a.dtype));
  for (const Tile& tile : tiles) {
    const int64_t quads = tile.extent() / 4;
    const int64_t slab_size = tile.depth * (quads + 1) * 4 * lane_size;
    const bool fits = std::cmp_less_equal(tile.side * tile.side, target.max_group_size) &&
                      std::cmp_less_equal(4 * slab_size, target.local_memory);
    // A large tile is mostly waste on a narrow matrix, and takes too many registers in 64 bits.
    const bool suits = tile.quads_per_thread == 1 ||
                       (lane_size == 4 && 2 * std::min(problem.m, problem.n) > tile.extent());
    if (fits && suits) return tile;
  }
  fail(ErrorKind::unsupported, "no matmul kernel fits the device's limits: group size ",
       target.max_group_size, ", local memory ", target.local_memory, " bytes");
}

Grid plan_matmul(const Task& task, const Target& target, Variant& variant) {
  const MatmulProblem problem(task);
  variant.skeleton = Skeleton::matmul;
  variant.tile = choose_tile(problem, target);
  variant.group_size = variant.tile.side * variant.tile.side;
  const int64_t extent = variant.tile.extent();
  return {problem.batch * divide_up(problem.m, extent) * divide_up(problem.n, extent),
          {problem.accumulate ? 1 : 0}};
}

}  // namespace

Launch plan_launch(const Task& task, const Target& target) {
  Launch launch;
  Variant& variant = launch.variant;
  variant.rank = static_cast<int>(task.shape().size());
  variant.counters = static_cast<int>(task.counters);
  const Grid grid = std::visit(
      Overloaded{[&](const Map&) { return plan_map(task, target, variant); },
                 [&](const Pick& pick) { return plan_pick(task, pick, target, variant); },
                 [&](const Reduce& reduce) { return plan_reduce(task, reduce, target, variant); },
                 [&](const Matmul&) { return plan_matmul(task, target, variant); }},
      task.kind);

  const int64_t grid_rows = divide_up(grid.groups, max_groups_per_axis);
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
    add(static_cast<int64_t>(offset) / size_of(view.dtype));
    for (size_t axis = 0; axis < view.rank(); ++axis) {
      add(view.shape[axis] > 1 ? view.strides[axis] : 0);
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
