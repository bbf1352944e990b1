#pragma once

#include "protocol/tensor/view_transforms.hpp"
#include "server/runtime/memory_pool.hpp"

namespace gpud::core::server {

/// A tensor in device memory. The view's offset counts from the start of the block's allocation.
struct Operand {
  std::shared_ptr<const Block> block;
  View view;

  DType dtype() const { return view.dtype; }
  const Dims& shape() const { return view.shape; }
  size_t rank() const { return view.rank(); }

  bool overlaps(const Operand& other) const {
    return block == other.block && footprint(view).overlaps(footprint(other.view));
  }
  bool coincides_with(const Operand& other) const {
    return block == other.block && same_placement(view, other.view);
  }

  Operand with(const View& other) const { return {block, other}; }
  Operand broadcast(const Dims& to) const { return with(broadcast_to(view, to)); }
  Operand expanded(size_t axis, int64_t extent = 1) const {
    return with(insert_axis(view, axis, extent));
  }
  Operand split(size_t axis, int64_t count, int64_t length) const {
    return with(split_axis(view, axis, count, length));
  }
  Operand reversed(size_t axis) const { return part(axis, shape()[axis] - 1, shape()[axis], -1); }

  /// `count` elements along an axis, `step` apart; the caller keeps them in range.
  Operand part(size_t axis, int64_t first, int64_t count, int64_t step = 1) const {
    Operand result = with(narrow(view, axis, first, count));
    if (count > 1) result.view.strides[axis] *= step;
    return result;
  }

  /// For moving quantized blocks: the 16-bit units of each, along a new axis.
  Operand as_units(size_t axis) const {
    const int64_t units = size_of(dtype()) / unit_of(dtype());
    Operand result = expanded(axis, units);
    result.view.dtype = DType::f16;
    for (size_t other = 0; other <= rank(); ++other) result.view.strides[other] *= units;
    result.view.strides[axis] = 1;
    return result;
  }

  Operand with_axis_last(size_t axis) const {
    Operand result = with(remove_axis(view, axis));
    result.view.shape.push_back(view.shape[axis]);
    result.view.strides.push_back(view.strides[axis]);
    return result;
  }
};

}  // namespace gpud::core::server
