#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// A function of one element of each input. The inputs broadcast, and any may be a scalar.
struct Elementwise : FamilyDefaults {
  static InputRole role(Op op, size_t input) {
    const bool selects = info(op).type_rule == TypeRule::selected && input == 0;
    return selects ? InputRole::condition : InputRole::value;
  }

  static InputForm form(size_t /*input*/) { return InputForm::either; }
  static bool moves_blocks(Op op) { return op == Op::copy; }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    auto shape = call.shape(0);
    for (size_t i = 1; call.has(i); ++i) shape = broadcast_together(shape, call.shape(i));
    return shape;
  }
};

}  // namespace gpud::core::families
