#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// Turns pairs among the first `rotary_dim` of x's last axis, by a position times a frequency. The
/// frequencies are an input, or else powers of `base`.
struct Rotary : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t input) {
    return input == 0 ? InputRole::value : InputRole::converted;
  }

  template <class Input>
  static auto turned(const Given<Input>& call) {
    using Extent = typename Given<Input>::Extent;
    if (!call.attributes.has(AttributeKey::rotary_dim)) return call.shape(0).back();
    return Extent(call.attributes.integer(AttributeKey::rotary_dim));
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    if (x.empty()) fail(ErrorKind::invalid, "needs at least one dimension");
    const auto count = turned(call);
    const auto most = std::min<decltype(x.back())>(x.back(), max_table_length);
    if (count < 0 || count > most || count % 2 != 0)
      fail(ErrorKind::invalid, "rotary_dim must be even and at most ", most, ", not ", count);
    if (call.attributes.real(AttributeKey::base, 1) <= 0)
      fail(ErrorKind::invalid, "'base' must be positive");
    if (call.dtype(1) == DType::boolean) fail(ErrorKind::invalid, "positions cannot be bool");
    require_broadcast("the positions", call.shape(1), x.without_last(1));
    const typename Given<Input>::Shape pairs{count / 2};
    if (call.has(2) && call.shape(2) != pairs)
      fail(ErrorKind::invalid, "the frequencies need shape ", pairs, ", not ", call.shape(2));
    return x;
  }
};

}  // namespace gpud::core::families
