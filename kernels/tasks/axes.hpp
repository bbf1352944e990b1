#pragma once

// Rearranging the axes that a task's operands share, so that kernels see few and long ones.

#include <vector>

#include "protocol/tensor/view.hpp"

namespace gpud::core::server {

/// Whether `outer` steps over exactly the run that `inner` makes, in every view.
bool can_merge_axes(const std::vector<View>& views, size_t outer, size_t inner);

/// Leaves all but the last `fixed` axes ordered by the strides of `views[guide]`, without those of
/// extent 1, and merged where every view allows.
void simplify_axes(std::vector<View>& views, size_t guide, size_t fixed);

/// With extent 1 along each axis that is broadcast.
View without_repeats(View view);

/// The same, but it leaves the last two axes alone.
View without_repeated_matrices(View view);

/// A dense view from byte 0, of the same shape as `model` and with its axes in the same order.
View dense_view_like(const View& model, DType dtype);

}  // namespace gpud::core::server
