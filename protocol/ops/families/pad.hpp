#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// x within a border of a scalar, as wide as `before` and `after` say for the last axes.
struct Pad : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t input) {
    return input == 0 ? InputRole::value : InputRole::converted;
  }

  static InputForm form(size_t input) { return input == 0 ? InputForm::tensor : InputForm::scalar; }

  /// One width of `before` or `after` for each axis.
  static Dims widths(const Attributes& attributes, AttributeKey side, size_t rank) {
    Dims widths = attributes.list(side, Dims{});
    const auto is_wild = [](int64_t width) { return width < 0 || width >= size_limit; };
    if (widths.size() > rank || std::any_of(widths.begin(), widths.end(), is_wild)) {
      fail(ErrorKind::invalid, "'", info(side).name, "' takes at most ", rank,
           " widths, none negative or past the size limit, not ", widths);
    }
    while (widths.size() < rank) widths.insert(0, 0);
    return widths;
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    auto shape = call.shape(0);
    for (const AttributeKey side : {AttributeKey::before, AttributeKey::after}) {
      const Dims added = widths(call.attributes, side, shape.size());
      for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += added[axis];
    }
    return shape;
  }
};

}  // namespace gpud::core::families
