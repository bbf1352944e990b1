#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// A scalar or a tensor, broadcast to `shape`.
struct Full : FamilyDefaults {
  static InputForm form(size_t /*input*/) { return InputForm::either; }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const typename Given<Input>::Shape shape(call.attributes.list(AttributeKey::shape));
    return broadcast_to(call.inputs[0].view, shape).shape;
  }
};

}  // namespace gpud::core::families
