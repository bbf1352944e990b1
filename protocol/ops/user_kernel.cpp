#include "protocol/ops/user_kernel.hpp"

#include "base/bytes.hpp"

namespace gpud::core {
namespace {

constexpr int64_t usual_group_size = 256;

/// Of a group with several axes: neighbours along the first share their loads.
constexpr int64_t usual_group_width = 32;

constexpr int64_t max_grid_extent = int64_t{1} << 40;

std::string axes_text(const Axes& axes) {
  std::string words = text(axes[0]);
  if (axes[1] != 1 || axes[2] != 1) words += text('x', axes[1]);
  if (axes[2] != 1) words += text('x', axes[2]);
  return words;
}

int64_t volume_of(const Axes& axes) {
  return bounded_product(bounded_product(axes[0], axes[1]), axes[2]);
}

/// Gives each axis that is 0 the largest divisor of the grid that the group has room for.
Axes filled_group(const KernelSignature& kernel, const Axes& grid, Axes group, int64_t size) {
  for (const int64_t threads : group) size /= std::max<int64_t>(threads, 1);
  for (size_t axis = 0; axis < grid_axes; ++axis) {
    if (group[axis] > 0) continue;
    int64_t most = std::min(size, kernel.max_group[axis]);
    if (axis == 0 && group[1] == 0 && grid[1] > 1) most = std::min(most, usual_group_width);
    for (group[axis] = std::max<int64_t>(most, 1); grid[axis] % group[axis] != 0;) --group[axis];
    size /= group[axis];
  }
  return group;
}

std::optional<size_t> axis_with_too_many_groups(const KernelSignature& kernel, const Axes& grid,
                                                const Axes& group) {
  for (size_t axis = 0; axis < grid_axes; ++axis) {
    if (divide_up(grid[axis], group[axis]) > kernel.max_groups[axis]) return axis;
  }
  return std::nullopt;
}

/// Booleans are bytes to a kernel.
bool suits_tensor(DType given, DType wanted) {
  return given == wanted || (given == DType::boolean && size_of(wanted) == 1);
}

void check_argument(const KernelSignature& kernel, size_t position, const TensorRef& argument) {
  const KernelParameter& parameter = kernel.parameters[position];
  if (parameter.is_tensor() == argument.scalar.has_value()) {
    fail(ErrorKind::invalid, argument_name(kernel, position), " must be a ",
         parameter.is_tensor() ? "tensor, not a scalar" : "scalar, not a tensor");
  }
  if (!parameter.dtype) return;
  const DType dtype = *parameter.dtype;
  if (!argument.scalar) {
    if (suits_tensor(argument.view.dtype, dtype)) return;
    fail(ErrorKind::invalid, argument_name(kernel, position), " must be ", dtype, ", not ",
         argument.view.dtype);
  }
  if (category_of(*argument.scalar) == Category::floating &&
      info(dtype).category != Category::floating) {
    fail(ErrorKind::invalid, argument_name(kernel, position), " is ", dtype,
         ", so it must be an integer, not ", real_of(*argument.scalar));
  }
  try {
    require_fit(*argument.scalar, dtype);
  } catch (const Error& error) {
    fail(error.kind(), argument_name(kernel, position), ": ", error.what());
  }
}

}  // namespace

Axes group_for(const KernelSignature& kernel, const Axes& grid, const Axes& wanted) {
  Axes given = wanted;
  for (size_t axis = 0; axis < grid_axes; ++axis) {
    if (grid[axis] < 0 || grid[axis] > max_grid_extent)
      fail(ErrorKind::invalid, "a grid's extents are 0 to ", max_grid_extent, ", not ", grid[axis]);
    if (wanted[axis] < 0)
      fail(ErrorKind::invalid, "a group cannot have ", wanted[axis], " threads");
    const int64_t fixed = kernel.fixed_group[axis];
    if (fixed > 0 && wanted[axis] > 0 && wanted[axis] != fixed) {
      fail(ErrorKind::invalid, "the source fixes a group's threads along ", "xyz"[axis], " at ",
           fixed, ", so they cannot be ", wanted[axis]);
    }
    if (fixed > 0) given[axis] = fixed;
    if (given[axis] > kernel.max_group[axis]) {
      fail(ErrorKind::unsupported, "the device allows a group ", kernel.max_group[axis],
           " threads along ", "xyz"[axis], ", not ", given[axis]);
    }
  }
  Axes group = filled_group(kernel, grid, given, std::min(usual_group_size, kernel.max_group_size));
  if (axis_with_too_many_groups(kernel, grid, group))
    group = filled_group(kernel, grid, given, kernel.max_group_size);
  if (volume_of(group) > kernel.max_group_size) {
    fail(ErrorKind::unsupported, "the device allows this kernel ", kernel.max_group_size,
         " threads in a group, not ", axes_text(group));
  }
  if (const std::optional<size_t> axis = axis_with_too_many_groups(kernel, grid, group)) {
    fail(ErrorKind::unsupported, "the device allows ", kernel.max_groups[*axis], " groups along ",
         "xyz"[*axis], ", which is too few for a grid of ", axes_text(grid), " in groups of ",
         axes_text(group));
  }
  return group;
}

std::string argument_name(const KernelSignature& kernel, size_t parameter) {
  const std::string& name = kernel.parameters[parameter].name;
  return text("argument ", parameter + 1, name.empty() ? "" : " (", name, name.empty() ? "" : ")");
}

Axes check_kernel_run(const KernelSignature& kernel, const KernelSetup& setup,
                      const Inputs& inputs) {
  Axes grid{};
  for (size_t axis = 0; axis < grid_axes; ++axis) {
    const bool is_scalar = axis < inputs.size() && inputs[axis].scalar;
    const auto* extent = is_scalar ? std::get_if<int64_t>(&*inputs[axis].scalar) : nullptr;
    if (extent == nullptr) fail(ErrorKind::invalid, "a grid's extents must be integer scalars");
    grid[axis] = *extent;
  }
  const size_t count = kernel.parameters.size();
  if (inputs.size() != grid_axes + count) {
    fail(ErrorKind::invalid, "takes ", count, count == 1 ? " argument" : " arguments", ", not ",
         inputs.size() - grid_axes);
  }
  for (size_t i = 0; i < count; ++i) check_argument(kernel, i, inputs[grid_axes + i]);
  group_for(kernel, grid, setup.group);
  if (kernel.needs_local_bytes && setup.local_bytes == 0)
    fail(ErrorKind::invalid, "needs the size of its local memory, as local_bytes");
  if (setup.local_bytes > kernel.max_local_bytes) {
    fail(ErrorKind::unsupported, "the device has ", kernel.max_local_bytes,
         " bytes of local memory for it, not ", setup.local_bytes);
  }
  return grid;
}

}  // namespace gpud::core
