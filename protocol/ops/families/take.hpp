#pragma once

#include "protocol/ops/families/indexed.hpp"

namespace gpud::core::families {

/// The slices of x along `axis` that the indices name, whose shape takes that axis's place.
struct Take : Indexed {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    auto shape = call.shape(0);
    size_t axis = call.attributes.sole_axis(shape.size());
    require_countable(shape[axis]);
    shape.erase(axis);
    Dims::require_rank(shape.size() + call.shape(1).size());
    for (const auto extent : call.shape(1)) shape.insert(axis++, extent);
    return shape;
  }
};

}  // namespace gpud::core::families
