#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// Running sums or products of x along `axis`, after that of nothing if `include_initial`.
struct Scan : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const size_t axis = call.attributes.sole_axis(x.size());
    return x.with(axis, x[axis] + (call.attributes.flag(AttributeKey::include_initial) ? 1 : 0));
  }
};

}  // namespace gpud::core::families
