#pragma once

// What a user's own kernel takes. The device's compiler finds that out, the client checks each run
// against it, and the daemon checks again.

#include <array>
#include <string>

#include "protocol/ops/family.hpp"

namespace gpud::core {

using KernelId = uint64_t;

constexpr size_t max_kernel_parameters = 32;

/// A run's inputs are its grid's extents, as so many scalars, and then the kernel's arguments.
constexpr size_t grid_axes = 3;
constexpr size_t max_kernel_inputs = grid_axes + max_kernel_parameters;

/// A number for each axis of a grid.
using Axes = std::array<int64_t, grid_axes>;

struct KernelParameter {
  enum class Kind : uint8_t { scalar, read, written };

  bool is_tensor() const { return kind != Kind::scalar; }
  bool is_written() const { return kind == Kind::written; }

  Kind kind = Kind::scalar;
  std::optional<DType> dtype;  // nothing for a tensor whose elements may be anything
  uint64_t least_bytes = 0;    // of a tensor
  std::string name;            // empty if the compiler does not tell
};

struct KernelSignature {
  /// `input` counts a run's inputs, and need not be one of them.
  bool writes_input(size_t input) const {
    return input >= grid_axes && input - grid_axes < parameters.size() &&
           parameters[input - grid_axes].is_written();
  }

  std::string name;
  std::vector<KernelParameter> parameters;

  Axes fixed_group{};  // threads, or 0 along an axis that the source leaves open
  Axes max_group{};    // threads
  Axes max_groups{};   // in a grid
  int64_t max_group_size = 0;
  uint64_t max_tensor_bytes = UINT64_MAX;

  /// Local memory whose size each run gives. A kernel that has no use for any ignores the size.
  bool needs_local_bytes = false;
  uint64_t max_local_bytes = UINT64_MAX;
};

/// What a run of a kernel has besides its inputs.
struct KernelSetup {
  KernelId kernel = 0;
  Axes group{};  // 0 along an axis leaves the choice to group_for()
  uint64_t local_bytes = 0;

  bool operator==(const KernelSetup& other) const {
    return kernel == other.kernel && group == other.group && local_bytes == other.local_bytes;
  }
};

/// The threads of a group. What neither `wanted` nor the source sets divides the grid, so that no
/// thread runs that was not asked for. Throws for a grid or a group that is past a limit.
Axes group_for(const KernelSignature& kernel, const Axes& grid, const Axes& wanted);

/// As "argument 2 (x)".
std::string argument_name(const KernelSignature& kernel, size_t parameter);

/// Throws unless the inputs, which have passed check_view, suit the kernel in all that
/// check_kernel_tensors() does not look at. Gives the grid.
Axes check_kernel_run(const KernelSignature& kernel, const KernelSetup& setup,
                      const Inputs& inputs);

/// Every check of a tensor's numbers belongs here, since a cached plan asks again only what this
/// asked. `memory_of` gives something that is equal for the inputs that share a buffer.
template <class Input, class MemoryOf>
void check_kernel_tensors(const KernelSignature& kernel, const std::vector<Input>& inputs,
                          const MemoryOf& memory_of) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const KernelParameter& parameter = kernel.parameters[i];
    if (!parameter.is_tensor()) continue;
    const Input& input = inputs[grid_axes + i];
    const auto bytes = byte_count(input.view.dtype, input.view.shape);
    if (bytes < std::max<uint64_t>(parameter.least_bytes, 1)) {
      fail(ErrorKind::invalid, argument_name(kernel, i), " has ", bytes,
           " bytes, and must have at least ", std::max<uint64_t>(parameter.least_bytes, 1));
    }
    if (bytes > kernel.max_tensor_bytes) {
      fail(ErrorKind::unsupported, argument_name(kernel, i), " has ", bytes,
           " bytes, and the device binds at most ", kernel.max_tensor_bytes);
    }
    if (!parameter.is_written()) continue;
    constexpr const char* remedy = "; declare what the kernel only reads as const or readonly";
    if (may_overlap_itself(input.view)) {
      fail(ErrorKind::invalid, argument_name(kernel, i), " may be written, and overlaps itself",
           remedy);
    }
    for (size_t earlier = 0; earlier < i; ++earlier) {
      const Input& other = inputs[grid_axes + earlier];
      if (!kernel.parameters[earlier].is_written() || memory_of(other) != memory_of(input) ||
          same_placement(other.view, input.view) ||
          !footprint(other.view).overlaps(footprint(input.view)))
        continue;
      fail(ErrorKind::invalid, argument_name(kernel, earlier), " and ", argument_name(kernel, i),
           " may both be written, and their spans overlap in part", remedy);
    }
  }
}

}  // namespace gpud::core
