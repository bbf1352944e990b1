#pragma once

#include "protocol/ops/families/dequantize.hpp"
#include "protocol/ops/families/indexed.hpp"

namespace gpud::core::families {

/// Each row of x times the transpose of the weight that its index names, as in a mixture of
/// experts. The weights are one tensor of matrices, which may be quantized.
struct IndexedMatmul : FamilyDefaults {
  static constexpr size_t most_index_axes = 4;

  static InputRole role(Op /*op*/, size_t input) {
    if (input == 0) return InputRole::value;
    return input == 1 ? InputRole::index : InputRole::value_or_blocks;
  }

  static void check_dtypes(const Given<TensorRef>& call) {
    Indexed::check_dtypes(call);
    if (is_quantized(call.dtype(2))) Dequantize::require_single_or_half(call.dtype(0));
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    const auto& x = call.shape(0);
    if (x.size() == 0 || call.shape(2).size() != 3)
      fail(ErrorKind::invalid, "x needs a dimension, and the weights three");
    const auto weights = Dequantize::decoded_shape(call.inputs[2].view);
    if (x.back() != weights.back())
      fail(ErrorKind::invalid, "x ", x, " and the weights ", weights, " differ in width");
    auto shape = broadcast_together(x.without_last(1), call.shape(1));
    if (shape.size() > most_index_axes)
      fail(ErrorKind::invalid, "the rows and indices take at most ", most_index_axes,
           " dimensions");
    require_countable(weights[0]);
    require_countable(element_count(shape));
    if (weights[0] == 0 && element_count(shape) > 0)
      fail(ErrorKind::invalid, "there are no weights to choose from");
    shape.push_back(weights[1]);
    return shape;
  }
};

}  // namespace gpud::core::families
