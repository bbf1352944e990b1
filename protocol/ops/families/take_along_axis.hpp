#pragma once

#include "protocol/ops/families/indexed.hpp"

namespace gpud::core::families {

/// For each index, the element of x that it names along `axis`. The other axes broadcast.
struct TakeAlongAxis : Indexed {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const auto& indices = call.shape(1);
    const size_t axis = call.attributes.axis(x.size(), -1);
    require_countable(x[axis]);
    const auto shape = broadcast_shapes(x.with(axis, 1), indices);
    if (!shape || x.size() != indices.size()) {
      fail(ErrorKind::invalid, "indices of shape ", indices, " do not match shape ", x,
           ": the ranks must be equal, and the other axes broadcast");
    }
    return *shape;
  }
};

}  // namespace gpud::core::families
