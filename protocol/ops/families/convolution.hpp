#pragma once

#include "protocol/ops/families/windows.hpp"

namespace gpud::core::families {

/// Images, correlated with a weight of [outputs, channels / `groups`, window...], plus any bias.
struct Convolution : FamilyDefaults {
  template <class Input>
  static auto windows(const Given<Input>& call) {
    using Shape = typename Given<Input>::Shape;
    const size_t rank = call.op == Op::conv1d ? 1 : 2;
    const Shape& weight = call.shape(1);
    require_images(call.shape(0), rank);
    if (weight.size() != rank + 2)
      fail(ErrorKind::invalid, "the weight needs ", rank + 2, " dimensions, not shape ", weight);
    return Windows<Shape>(call.shape(0), Shape::from(weight.begin() + 2, rank), {1},
                          call.attributes);
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    const auto& weight = call.shape(1);
    auto extents = windows(call).count;
    const auto channels = x[x.size() - extents.size() - 1];
    const int64_t groups = call.attributes.integer(AttributeKey::groups, 1);
    if (groups < 1 || channels % groups != 0 || weight[0] % groups != 0 ||
        weight[1] != channels / groups) {
      fail(ErrorKind::invalid, "a weight of shape ", weight, " does not suit ", channels,
           " channels in ", groups, groups == 1 ? " group" : " groups");
    }
    const typename Given<Input>::Shape outputs{weight[0]};
    if (call.has(2) && call.shape(2) != outputs)
      fail(ErrorKind::invalid, "the bias needs shape ", outputs, ", not ", call.shape(2));
    extents.insert(0, weight[0]);
    return x.with_last(extents);
  }
};

}  // namespace gpud::core::families
