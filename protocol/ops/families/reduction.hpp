#pragma once

#include <cmath>

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// Combines x along `axis`, a list that is all axes by default. `keepdims` leaves them with
/// extent 1.
struct Reduction : FamilyDefaults {
  template <class Input>
  static auto reduced_count(const Given<Input>& call) {
    return call.attributes.reduced_axes(call.shape(0).size()).volume(call.shape(0));
  }

  template <class Input>
  static void require_any_element(const Given<Input>& call) {
    if (reduced_count(call) == 0)
      fail(ErrorKind::invalid, "is not defined over an empty axis of shape ", call.shape(0));
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const AxisSet reduced = call.attributes.reduced_axes(x.size());
    if (std::isinf(info(call.op).identity)) require_any_element(call);
    if (call.attributes.flag(AttributeKey::keepdims)) return reduced.collapse(x);
    typename Given<Input>::Shape shape;
    for (size_t axis = 0; axis < x.size(); ++axis) {
      if (!reduced.contains(axis)) shape.push_back(x[axis]);
    }
    return shape;
  }
};

}  // namespace gpud::core::families
