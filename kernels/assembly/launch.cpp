#include "kernels/assembly/launch.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "kernels/assembly/grids.hpp"
#include "kernels/assembly/siblings.hpp"
#include "kernels/assembly/vector_grids.hpp"
#include "protocol/codebooks/codebooks.hpp"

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

/// A Map or Pick that computes nothing gets the kernel of any dtypes of the same sizes.
void forget_copied_dtypes(const Task& task, Variant& variant) {
  const auto computes = [](const Step& step) { return step.kind == Step::Kind::apply; };
  if (!std::holds_alternative<Map>(task.kind) && !std::holds_alternative<Pick>(task.kind)) return;
  if (std::ranges::any_of(task.after, computes)) return;
  std::ranges::transform(variant.dtypes, variant.dtypes.begin(), same_sized);
  for (Step& step : variant.after) step.dtype = same_sized(step.dtype);
}

/// Sets all that the operands and constants decide.
void bind(const Task& task, const Grid& grid, Launch& launch) {
  Variant& variant = launch.variant;
  variant.rank = static_cast<int>(task.shape().size());
  variant.counters = static_cast<int>(task.counters);
  variant.constants = static_cast<int>(task.constants.size());
  variant.before = task.before;
  if (variant.staged_length > 0) name_staged_operands(task, variant);
  variant.dtypes.reserve(task.operands.size());
  launch.bindings.reserve(task.operands.size());
  launch.parameters.reserve((task.operands.size() + 2) * (task.shape().size() + 1));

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
  if (variant.reads_codebooks())
    launch.bindings.push_back({0, round_up<uint64_t>(sizeof(Codebooks), binding_alignment)});
  for (const uint64_t bits : task.constants) {
    add(static_cast<uint32_t>(bits));
    add(static_cast<uint32_t>(bits >> 32U));
  }
  for (const int64_t value : grid.part_parameters) add(value);
}

/// Its tensors are bound exactly, since a shader can ask for their length.
Launch plan_user_launch(const Task& task, const UserKernel& kernel) {
  const UserCode& code = *kernel.code;
  const Axes grid = grid_of(task);
  const Axes group = group_for(code.signature, grid, kernel.setup.group);
  Launch launch{{.skeleton = Skeleton::user,
                 .group_size = static_cast<int>(group[0] * group[1] * group[2]),
                 .dtypes = std::vector<DType>(task.operands.size()),
                 .user = {kernel.code, group, kernel.setup.local_bytes}}};
  for (size_t axis = 0; axis < grid_axes; ++axis)
    launch.groups[axis] = static_cast<uint32_t>(divide_up(grid[axis], group[axis]));
  for (const View& view : task.operands) launch.bindings.push_back(footprint(view));

  const uint32_t last = code.scalar_offsets.empty() ? 0 : std::ranges::max(code.scalar_offsets);
  launch.parameters.resize((last + sizeof(uint64_t)) / sizeof(int32_t));
  size_t scalar = 0;
  for (const KernelParameter& parameter : code.signature.parameters) {
    if (parameter.is_tensor()) continue;
    std::memcpy(&launch.parameters[code.scalar_offsets[scalar] / sizeof(int32_t)],
                &task.constants[grid_axes + scalar], size_of(parameter.dtype.value()));
    ++scalar;
  }
  return launch;
}

}  // namespace

Launch plan_launch(const Task& task, const Target& target) {
  if (const auto* kernel = std::get_if<UserKernel>(&task.kind))
    return plan_user_launch(task, *kernel);
  Launch launch;
  Variant& variant = launch.variant;
  const Grid grid = plan_grid(task, target, variant);
  const int64_t grid_rows = rows_for(grid.groups, variant, target);
  // The Vulkan prelude relies on a grid of one layer.
  launch.groups = {static_cast<uint32_t>(divide_up(grid.groups, grid_rows)),
                   static_cast<uint32_t>(grid_rows), 1};

  if (task.siblings.empty()) {
    (variant.parts.empty() ? variant.after : variant.parts[0].after) = task.after;
    (variant.parts.empty() ? variant.choice : variant.parts[0].choice) =
        static_cast<uint8_t>(task.choice_slot);
    bind(task, grid, launch);
    forget_copied_dtypes(task, variant);
  } else {
    JoinedTasks joined = join_siblings(task, variant.parts);
    bind(joined.task, grid, launch);
    launch.memory_order = std::move(joined.memory);
  }
  return launch;
}

const std::byte* scalar_in(const Launch& launch, size_t scalar) {
  return reinterpret_cast<const std::byte*>(launch.parameters.data()) +
         launch.variant.user.code->scalar_offsets[scalar];
}

void widen_binding(Launch& launch, size_t slot, ByteRange window) {
  const auto rank = static_cast<size_t>(launch.variant.rank);
  const auto added = static_cast<int64_t>(launch.bindings[slot].begin - window.begin);
  if (added > 0) {
    launch.parameters[own_parameter_count + rank + slot * (rank + 1)] +=
        static_cast<int32_t>(added / unit_of(launch.variant.dtypes[slot]));
  }
  launch.bindings[slot] = window;
}

}  // namespace gpud::core::kernels
