#include "kernels/tasks/axes.hpp"

#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core::server {

bool can_merge_axes(const std::vector<View>& views, size_t outer, size_t inner) {
  return std::ranges::all_of(views, [&](const View& view) {
    return view.strides[outer] == view.strides[inner] * view.shape[inner];
  });
}

void simplify_axes(std::vector<View>& views, size_t guide, size_t fixed) {
  const size_t rank = views[guide].rank();
  if (rank == 1 && views[guide].shape[0] != 1) return;
  Dims order;
  for (const int64_t axis : axes_by_stride(views[guide])) {
    if (axis + fixed < rank) order.push_back(axis);
  }
  for (size_t axis = rank - fixed; axis < rank; ++axis) order.push_back(static_cast<int64_t>(axis));
  for (View& view : views) view = permute(view, order);

  size_t free_axes = rank - fixed;
  for (size_t axis = free_axes; axis-- > 0;) {
    const int64_t extent = views[guide].shape[axis];
    const bool merges = axis + 1 < free_axes && can_merge_axes(views, axis, axis + 1);
    if (!merges && extent != 1) continue;
    for (View& view : views) {
      if (merges) view.shape[axis + 1] *= extent;
      view = remove_axis(view, axis);
    }
    --free_axes;
  }
}

View without_repeats(View view) {
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = std::min<int64_t>(view.shape[axis], 1);
  }
  return view;
}

View without_repeated_matrices(View view) {
  for (size_t axis = 0; axis + 2 < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;
  }
  return view;
}

View dense_view_like(const View& model, DType dtype) {
  byte_count(dtype, model.shape);
  View view{dtype, 0, model.shape, model.strides};
  const Dims axes = axes_by_stride(model);
  int64_t stride = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    view.strides[axes[i]] = stride;
    stride *= view.shape[axes[i]];
  }
  return view;
}

}  // namespace gpud::core::server
