#pragma once

#include "protocol/ops/families/reduction.hpp"

namespace gpud::core::families {

/// The row-major position, within a reduction's axes, of x's first extreme or first NaN.
struct Extremum : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    Reduction::require_any_element(call);
    require_countable(Reduction::reduced_count(call));
    return Reduction::shape(call);
  }
};

}  // namespace gpud::core::families
