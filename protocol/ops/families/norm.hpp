#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// x, normalised along `axis` with `eps`, then times a weight and plus a bias if they are given.
struct Norm : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t input) {
    return input == 0 ? InputRole::value : InputRole::converted;
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    call.attributes.normalised_axes(x.size());
    if (call.attributes.real(AttributeKey::eps, 0) < 0)
      fail(ErrorKind::invalid, "'eps' is negative");
    for (size_t i = 1; call.has(i); ++i)
      require_broadcast(i == 1 ? "the weight" : "the bias", call.shape(i), x);
    return x;
  }
};

}  // namespace gpud::core::families
