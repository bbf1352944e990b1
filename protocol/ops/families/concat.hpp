#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// The inputs, joined along `axis`.
struct Concat : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    using Extent = typename Given<Input>::Extent;
    const auto& first = call.shape(0);
    const size_t axis = call.attributes.axis(first.size(), 0);
    Extent total = 0;
    for (const Input& input : call.inputs) {
      const auto& next = input.view.shape;
      if (next.size() != first.size() || next.with(axis, first[axis]) != first)
        fail(ErrorKind::invalid, "cannot join shapes ", first, " and ", next, " along axis ", axis);
      total = std::min<Extent>(total + next[axis], size_limit);
    }
    return first.with(axis, total);
  }
};

}  // namespace gpud::core::families
