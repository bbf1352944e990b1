#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// The `k` best of x along `axis`, or their positions. `largest` says which are best.
struct Ranking : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const size_t axis = call.attributes.axis(x.size(), -1);
    const int64_t k = call.attributes.integer(AttributeKey::k);
    if (k < 0 || k > x[axis])
      fail(ErrorKind::invalid, "k must be from 0 to the axis's ", x[axis], ", not ", k);
    require_countable(x[axis]);
    return x.with(axis, k);
  }
};

}  // namespace gpud::core::families
