#pragma once

#include "protocol/ops/families/windows.hpp"

namespace gpud::core::families {

/// The greatest or the mean of each window of `kernel_size` in images.
struct Pool : FamilyDefaults {
  template <class Input>
  static auto windows(const Given<Input>& call) {
    using Shape = typename Given<Input>::Shape;
    const size_t rank = call.op == Op::max_pool1d || call.op == Op::avg_pool1d ? 1 : 2;
    require_images(call.shape(0), rank);
    const Dims size = per_axis(call.attributes, AttributeKey::kernel_size, rank, std::nullopt, 1);
    Windows<Shape> windows(call.shape(0), Shape(size), size, call.attributes);
    const Dims padding = per_axis(call.attributes, AttributeKey::padding, rank, Dims{0}, 0);
    for (size_t i = 0; i < rank; ++i) {
      if (2 * padding[i] > size[i])
        fail(ErrorKind::invalid, "padding ", padding, " is more than half of kernel_size ", size);
    }
    return windows;
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    return call.shape(0).with_last(windows(call).count);
  }
};

}  // namespace gpud::core::families
