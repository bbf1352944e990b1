#pragma once

#include "protocol/tensor/view_transforms.hpp"
#include "server/graph/term.hpp"

namespace gpud::core::server {

/// A position in Graph::storages.
using StorageId = uint32_t;

/// What a counter has in place of memory.
constexpr StorageId no_storage = UINT32_MAX;

/// A tensor of a graph. The view's offset counts from the start of the storage's buffer.
struct Operand {
  StorageId storage = no_storage;
  Layout view;

  DType dtype() const { return view.dtype; }
  const Extents& shape() const { return view.shape; }
  size_t rank() const { return view.rank(); }

  bool overlaps(const Operand& other) const {
    return storage == other.storage && footprint(view).overlaps(footprint(other.view));
  }

  bool coincides_with(const Operand& other) const {
    return storage == other.storage && same_placement(view, other.view);
  }

  Operand with(const Layout& other) const { return {storage, other}; }
  Operand broadcast(const Extents& to) const { return with(broadcast_to(view, to)); }
  Operand turned() const { return with(transposed(view)); }

  Operand expanded(size_t axis, Term extent = 1) const {
    return with(insert_axis(view, axis, extent));
  }

  Operand split(size_t axis, Term count, Term length) const {
    return with(split_axis(view, axis, count, length));
  }

  Operand reversed(size_t axis) const { return part(axis, shape()[axis] - 1, shape()[axis], -1); }

  /// `count` elements along an axis, `step` apart; the caller keeps them in range.
  Operand part(size_t axis, Term first, Term count, Term step = 1) const {
    Operand result = with(narrow(view, axis, first, count));
    if (step != 1 && count > 1) result.view.strides[axis] *= step;
    return result;
  }

  /// One slice, without that axis; the caller keeps the index in range.
  Operand at(size_t axis, Term index) const {
    return with(remove_axis(narrow(view, axis, index, 1), axis));
  }

  /// The parts of each element, as `dtype` along a new axis.
  Operand in_parts(DType dtype, size_t axis) const {
    const int64_t parts = size_of(view.dtype) / size_of(dtype);
    Operand result = expanded(axis, parts);
    result.view.dtype = dtype;
    for (size_t other = 0; other <= rank(); ++other) result.view.strides[other] *= parts;
    result.view.strides[axis] = 1;
    return result;
  }

  /// For moving quantized blocks: the units of each.
  Operand as_units(size_t axis) const {
    return in_parts(unit_of(dtype()) == 2 ? DType::f16 : DType::u8, axis);
  }

  Operand with_axis_moved(size_t from, size_t to) const {
    Operand result = with(remove_axis(view, from)).expanded(to, view.shape[from]);
    result.view.strides[to] = view.strides[from];
    return result;
  }

  Operand with_axis_last(size_t axis) const { return with_axis_moved(axis, rank() - 1); }
};

}  // namespace gpud::core::server
