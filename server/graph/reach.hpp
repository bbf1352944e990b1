#pragma once

// What one launch can reach on a device. A task that is too large is cut into slices, but some
// axes cannot be cut, and those must be kept short enough beforehand.

#include "backends/interface/device.hpp"
#include "server/graph/node.hpp"

namespace gpud::core::server {

/// Longer work is cut, so that other sessions get turns and no watchdog ends it.
constexpr double slice_seconds = 0.05;

/// Kernels index with 32-bit integers, and this leaves room for a grid's spare threads.
constexpr int64_t max_task_elements = int64_t{1} << 30;

/// The most bytes from an operand's first element to its last.
inline uint64_t max_span(DType dtype, const Limits& limits) {
  return std::min<uint64_t>(limits.max_binding, max_task_elements * unit_of(dtype));
}

/// The most elements, `stride` apart, that a task is sure to reach if its other axes are cut short.
Term longest_run(DType dtype, Term stride, const Limits& limits);

bool reaches_along(const Layout& view, size_t axis, const Limits& limits);

/// Whether a task reaches any `count` neighbours along the last axis.
bool reaches_along_last(const Layout& view, int64_t count, const Limits& limits);

/// The longest_run() of contiguous elements, whatever their dtype.
int64_t longest_dense_run(const Limits& limits);

/// The longest k of a product that never has to be cut along k, if its operands reach that far.
int64_t longest_whole_depth(const Limits& limits);

/// Whether a product's vector is worked out in the launch, and not simply loaded.
bool is_staged(const Node& node);

/// What a launch's arguments come to.
struct Slots {
  size_t axes, stored, counters, constants;

  explicit Slots(const Node& node);

  /// It shares the vector, and whatever that is worked out from.
  void add_sibling(const Node& sibling);

  bool fit(const Limits& limits) const;
};

/// Whether one kernel can hold so much.
bool fits_a_kernel(const Node& node, const Limits& limits);

/// Whether the device can run the node, with all that has been fused into it.
bool can_launch(const Node& node, const Limits& limits);

}  // namespace gpud::core::server
