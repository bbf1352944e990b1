#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// The softmax of x, or its logarithm, along `axis`: a list that is the last axis by default.
struct Softmax : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    call.attributes.normalised_axes(call.shape(0).size());
    return call.shape(0);
  }
};

}  // namespace gpud::core::families
