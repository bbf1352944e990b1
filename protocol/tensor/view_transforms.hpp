#pragma once

// New views of the same bytes. Each takes a checked view and gives one inside its footprint.

#include <optional>

#include "protocol/tensor/view.hpp"

namespace gpud::core {

/// Resolves an axis that may count from the end.
inline size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorKind::invalid, "axis ", axis, " is out of range for ", rank, " dimensions");
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

/// The shape that both broadcast to, if there is one.
template <class Int = int64_t>
std::optional<BasicDims<Int>> broadcast_shapes(const BasicDims<Int>& a, const BasicDims<Int>& b) {
  const BasicDims<Int>& shorter = a.size() < b.size() ? a : b;
  BasicDims<Int> shape = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Int& extent = shape[shape.size() - shorter.size() + i];
    if (extent == shorter[i] || shorter[i] == 1) continue;
    if (extent != 1) return std::nullopt;
    extent = shorter[i];
  }
  return shape;
}

/// Throws if there is none.
template <class Int>
BasicDims<Int> broadcast_together(const BasicDims<Int>& a, const BasicDims<Int>& b) {
  const auto shape = broadcast_shapes(a, b);
  if (!shape) fail(ErrorKind::invalid, "shapes ", a, " and ", b, " do not broadcast");
  return *shape;
}

template <class Int>
BasicView<Int> broadcast_to(const BasicView<Int>& view, const BasicDims<Int>& shape) {
  if (view.shape == shape) return view;
  if (broadcast_shapes(view.shape, shape) != shape) {
    fail(ErrorKind::invalid, "shape ", view.shape, " does not broadcast to ", shape);
  }
  BasicView<Int> result{view.dtype, view.offset, shape, BasicDims<Int>::filled(shape.size(), 0)};
  const size_t added = shape.size() - view.rank();
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] != 1) result.strides[added + axis] = view.strides[axis];
  }
  return result;
}

template <class Int>
BasicView<Int> permute(const BasicView<Int>& view, const Dims& axes) {
  BasicView<Int> result{view.dtype, view.offset, {}, {}};
  uint64_t seen = 0;
  for (const int64_t given : axes) {
    const size_t axis = resolve_axis(given, view.rank());
    seen |= uint64_t{1} << axis;
    result.shape.push_back(view.shape[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  if (axes.size() != view.rank() || seen + 1 != uint64_t{1} << view.rank()) {
    fail(ErrorKind::invalid, "axes ", axes, " are not a permutation of ", view.rank(),
         " dimensions");
  }
  return result;
}

/// `count` elements from `first` along one axis; the caller keeps them in range.
template <class Int>
BasicView<Int> narrow(BasicView<Int> view, size_t axis, AnyInt<Int> first, AnyInt<Int> count) {
  view.shape[axis] = count;
  if (!view.empty()) view.offset += first * view.strides[axis] * size_of(view.dtype);
  return view;
}

/// `start:stop:step` along one axis, with Python's rules for negative and excessive bounds.
template <class Int>
BasicView<Int> slice(const BasicView<Int>& view, int64_t axis, AnyInt<Int> start, AnyInt<Int> stop,
                     int64_t step) {
  if (step == 0) fail(ErrorKind::invalid, "a slice's step cannot be 0");
  const size_t index = resolve_axis(axis, view.rank());
  const Int extent = view.shape[index];
  const Int lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](Int bound) {
    return std::clamp<Int>(bound < 0 ? bound + extent : bound, lowest, extent + lowest);
  };
  const Int first = resolve(start);
  const Int distance = resolve(stop) - first;
  const bool any = step > 0 ? distance > 0 : distance < 0;
  const Int count = any ? (distance - (step > 0 ? 1 : -1)) / step + 1 : 0;
  BasicView<Int> result = narrow(view, index, first, count);
  if (count > 1) result.strides[index] *= step;
  return result;
}

/// Adds an axis of stride 0.
template <class Int>
BasicView<Int> insert_axis(BasicView<Int> view, size_t axis, AnyInt<Int> extent = 1) {
  view.shape.insert(axis, extent);
  view.strides.insert(axis, 0);
  return view;
}

/// Keeps index 0 of an axis.
template <class Int>
BasicView<Int> remove_axis(BasicView<Int> view, size_t axis) {
  view.shape.erase(axis);
  view.strides.erase(axis);
  return view;
}

/// Replaces an axis by one of `count` pieces and one of `length` elements.
template <class Int>
BasicView<Int> split_axis(const BasicView<Int>& view, size_t axis, AnyInt<Int> count,
                          AnyInt<Int> length) {
  BasicView<Int> pieces = insert_axis(view, axis, count);
  pieces.strides[axis] = view.strides[axis] * length;
  pieces.shape[axis + 1] = length;
  return pieces;
}

/// Swaps the last two axes.
template <class Int>
BasicView<Int> transposed(BasicView<Int> view) {
  const size_t last = view.rank() - 1;
  std::swap(view.shape[last - 1], view.shape[last]);
  std::swap(view.strides[last - 1], view.strides[last]);
  return view;
}

/// `shape` with its -1, if any, worked out from the view's element count.
template <class Int>
BasicDims<Int> resolve_reshape(const BasicView<Int>& view, const BasicDims<Int>& shape) {
  const Int count = element_count(view.shape);
  BasicDims<Int> resolved(shape);
  if (const auto* open = std::find(shape.begin(), shape.end(), Int(-1)); open != shape.end()) {
    Int& extent = resolved[static_cast<size_t>(open - shape.begin())];
    extent = 1;
    const Int known = element_count(resolved);
    if (known == 0) fail(ErrorKind::invalid, "the -1 in shape ", shape, " could be any extent");
    extent = count / known;
  }
  if (element_count(resolved) != count) {
    fail(ErrorKind::invalid, "cannot reshape ", view.shape, " to ", shape);
  }
  return resolved;
}

/// Nothing if the elements would have to move. `shape` is resolved.
template <class Int>
std::optional<BasicView<Int>> reshape(const BasicView<Int>& view, const BasicDims<Int>& shape) {
  BasicView<Int> result = contiguous_view(view.dtype, shape);
  result.offset = view.offset;
  if (view.empty() || is_contiguous(view)) return result;
  // From the innermost axis outward, carve each new extent out of a run of evenly spaced elements.
  size_t source = view.rank();
  Int run = 1;
  Int stride = 1;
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
    run = run / shape[axis];
  }
  return result;
}

/// A view as a user asks for it. Numbered and explained as ViewKind in gpud.capnp.
struct ViewChange {
  enum class Kind : uint16_t { reshape, permute, broadcast, slice, expand_dims, squeeze };

  Kind kind;
  Dims values;

  /// Whether that value is an extent or a bound. The others are axes and steps.
  bool is_size(size_t place) const {
    if (kind == Kind::slice) return place < values.size() && (place == 1 || place == 2);
    return place < values.size() && (kind == Kind::reshape || kind == Kind::broadcast);
  }
};

/// Nothing for a reshape that needs a copy first. Throws for a change that does not suit the view.
/// `sizes` has the change's values, and stands in for those that are sizes.
template <class Int>
std::optional<BasicView<Int>> change_view(const BasicView<Int>& view, const ViewChange& change,
                                          const BasicDims<Int>& sizes) {
  const Dims& values = change.values;
  switch (change.kind) {
    case ViewChange::Kind::reshape:
      return reshape(view, resolve_reshape(view, sizes));
    case ViewChange::Kind::permute:
      return permute(view, values);
    case ViewChange::Kind::broadcast:
      byte_count(view.dtype, sizes);
      return broadcast_to(view, sizes);
    case ViewChange::Kind::slice:
      if (values.size() != 4) break;
      return slice(view, values[0], sizes[1], sizes[2], values[3]);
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

inline std::optional<View> change_view(const View& view, const ViewChange& change) {
  return change_view(view, change, change.values);
}

}  // namespace gpud::core
