#include "protocol/tensor/view_transforms.hpp"

namespace gpud::core {

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorKind::invalid, "axis ", axis, " is out of range for ", rank, " dimensions");
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::optional<Dims> broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = shape[shape.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (extent != shorter[i] && shorter[i] != 1) return std::nullopt;
  }
  return shape;
}

Dims broadcast_together(const Dims& a, const Dims& b) {
  const std::optional<Dims> shape = broadcast_shapes(a, b);
  if (!shape) fail(ErrorKind::invalid, "shapes ", a, " and ", b, " do not broadcast");
  return *shape;
}

View broadcast_to(const View& view, const Dims& shape) {
  if (view.shape == shape) return view;
  if (broadcast_shapes(view.shape, shape) != shape) {
    fail(ErrorKind::invalid, "shape ", view.shape, " does not broadcast to ", shape);
  }
  View result{view.dtype, view.offset, shape, Dims::filled(shape.size(), 0)};
  const size_t added = shape.size() - view.rank();
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] != 1) result.strides[added + axis] = view.strides[axis];
  }
  return result;
}

View permute(const View& view, const Dims& axes) {
  View result{view.dtype, view.offset, {}, {}};
  unsigned seen = 0;
  for (const int64_t given : axes) {
    const size_t axis = resolve_axis(given, view.rank());
    seen |= 1U << axis;
    result.shape.push_back(view.shape[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  if (axes.size() != view.rank() || seen + 1 != 1U << view.rank()) {
    fail(ErrorKind::invalid, "axes ", axes, " are not a permutation of ", view.rank(),
         " dimensions");
  }
  return result;
}

View slice(const View& view, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fail(ErrorKind::invalid, "a slice's step cannot be 0");
  const size_t index = resolve_axis(axis, view.rank());
  const int64_t extent = view.shape[index];
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, lowest, extent + lowest);
  };
  const int64_t first = resolve(start);
  const int64_t distance = resolve(stop) - first;
  const bool any = step > 0 ? distance > 0 : distance < 0;
  const int64_t count = any ? (distance - (step > 0 ? 1 : -1)) / step + 1 : 0;

  View result = narrow(view, index, first, count);
  if (count > 1) result.strides[index] *= step;
  return result;
}

View narrow(const View& view, size_t axis, int64_t first, int64_t count) {
  View result = view;
  result.shape[axis] = count;
  if (!result.empty()) result.offset += first * view.strides[axis] * size_of(view.dtype);
  return result;
}

View insert_axis(const View& view, size_t axis, int64_t extent) {
  View result = view;
  result.shape.insert(axis, extent);
  result.strides.insert(axis, 0);
  return result;
}

View remove_axis(const View& view, size_t axis) {
  View result = view;
  result.shape.erase(axis);
  result.strides.erase(axis);
  return result;
}

View split_axis(const View& view, size_t axis, int64_t count, int64_t length) {
  View pieces = insert_axis(view, axis, count);
  pieces.strides[axis] = view.strides[axis] * length;
  pieces.shape[axis + 1] = length;
  return pieces;
}

View transposed(View view) {
  const size_t last = view.rank() - 1;
  std::swap(view.shape[last - 1], view.shape[last]);
  std::swap(view.strides[last - 1], view.strides[last]);
  return view;
}

Dims resolve_reshape(const View& view, const Dims& shape) {
  const int64_t count = element_count(view.shape);
  Dims resolved = shape;
  if (const auto* open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    int64_t& extent = resolved[static_cast<size_t>(open - shape.begin())];
    extent = 1;
    const int64_t known = element_count(resolved);
    if (known == 0) fail(ErrorKind::invalid, "the -1 in shape ", shape, " could be any extent");
    extent = count / known;
  }
  if (element_count(resolved) != count) {
    fail(ErrorKind::invalid, "cannot reshape ", view.shape, " to ", shape);
  }
  return resolved;
}

std::optional<View> reshape(const View& view, const Dims& shape) {
  View result = contiguous_view(view.dtype, shape);
  result.offset = view.offset;
  if (view.empty()) return result;

  // From the innermost axis outward, carve each new extent out of a run of evenly spaced elements.
  size_t source = view.rank();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      --source;
      if (view.shape[source] == 1) continue;
      if (run == 1) stride = view.strides[source];
      if (run > 1 && view.strides[source] != stride * run) return std::nullopt;
      run *= view.shape[source];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

std::optional<View> change_view(const View& view, const ViewChange& change) {
  const Dims& values = change.values;
  switch (change.kind) {
    case ViewChange::Kind::reshape:
      return reshape(view, resolve_reshape(view, values));
    case ViewChange::Kind::permute:
      return permute(view, values);
    case ViewChange::Kind::broadcast:
      byte_count(view.dtype, values);
      return broadcast_to(view, values);
    case ViewChange::Kind::slice:
      if (values.size() != 4) break;
      return slice(view, values[0], values[1], values[2], values[3]);
    case ViewChange::Kind::expand_dims:
      if (values.size() != 1) break;
      Dims::require_rank(view.rank() + 1);
      return insert_axis(view, resolve_axis(values[0], view.rank() + 1));
    case ViewChange::Kind::squeeze:
      if (values.size() != 1) break;
      const size_t axis = resolve_axis(values[0], view.rank());
      if (view.shape[axis] != 1) {
        fail(ErrorKind::invalid, "cannot squeeze axis ", axis, " of shape ", view.shape,
             ": its extent is not 1");
      }
      return remove_axis(view, axis);
  }
  fail(ErrorKind::invalid, "unknown view ", static_cast<int>(change.kind), " with ", values);
}

}  // namespace gpud::core
