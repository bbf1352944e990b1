#pragma once

// Rearranging the axes that a task's operands share, so that kernels see few and long ones.

#include <vector>

#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {

/// Whether `outer` steps over exactly the run that `inner` makes, in every view.
template <class Int>
bool can_merge_axes(const std::vector<BasicView<Int>>& views, size_t outer, size_t inner) {
  return std::ranges::all_of(views, [&](const BasicView<Int>& view) {
    return view.strides[outer] == view.strides[inner] * view.shape[inner];
  });
}

/// Leaves all but the last `fixed` axes ordered by the strides of `views[guide]`, without those of
/// extent 1, and merged where every view allows.
template <class Int>
void simplify_axes(std::vector<BasicView<Int>>& views, size_t guide, size_t fixed) {
  const size_t rank = views[guide].rank();
  if (rank == 1 && views[guide].shape[0] != 1) return;
  BasicView<Int> free = views[guide];
  free.shape = free.shape.without_last(fixed);
  Dims order = axes_by_stride(free);
  for (size_t axis = rank - fixed; axis < rank; ++axis) order.push_back(static_cast<int64_t>(axis));
  for (BasicView<Int>& view : views) view = permute(view, order);

  size_t free_axes = rank - fixed;
  for (size_t axis = free_axes; axis-- > 0;) {
    const Int extent = views[guide].shape[axis];
    const bool is_spare = extent == 1;
    if (!is_spare && !(axis + 1 < free_axes && can_merge_axes(views, axis, axis + 1))) continue;
    for (BasicView<Int>& view : views) {
      if (!is_spare) view.shape[axis + 1] *= extent;
      view.shape.erase(axis);
      view.strides.erase(axis);
    }
    --free_axes;
  }
}

/// With extent 1 along each axis that is broadcast, apart from the last `kept`.
template <class Int>
BasicView<Int> without_repeats(BasicView<Int> view, size_t kept = 0) {
  for (size_t axis = 0; axis + kept < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return view;
}

template <class Int>
BasicView<Int> without_repeated_matrices(const BasicView<Int>& view) {
  return without_repeats(view, 2);
}

/// A dense view from byte 0, of the same shape as `model` and with its axes in the same order.
template <class Int>
BasicView<Int> dense_view_like(const BasicView<Int>& model, DType dtype) {
  byte_count(dtype, model.shape);
  BasicView<Int> view{dtype, 0, model.shape, model.strides};
  const Dims axes = axes_by_stride(model);
  Int stride = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    view.strides[axes[i]] = stride;
    stride *= view.shape[axes[i]];
  }
  return view;
}

}  // namespace gpud::core
