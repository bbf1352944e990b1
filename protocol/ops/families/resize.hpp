#pragma once

#include "protocol/ops/families/windows.hpp"

namespace gpud::core::families {

/// x, with its last two axes resampled to `size`.
struct Resize : FamilyDefaults {
  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    if (x.size() < 2 || x.back() == 0 || x[x.size() - 2] == 0)
      fail(ErrorKind::invalid, "needs a height and a width that are not 0, not shape ", x);
    require_countable(x.back());
    require_countable(x[x.size() - 2]);
    return x.with_last(typename Given<Input>::Shape(
        per_axis(call.attributes, AttributeKey::size, 2, std::nullopt, 1, max_table_length)));
  }
};

}  // namespace gpud::core::families
