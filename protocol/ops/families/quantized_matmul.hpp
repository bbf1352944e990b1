#pragma once

#include "protocol/ops/families/dequantize.hpp"
#include "protocol/ops/families/matmul.hpp"

namespace gpud::core::families {

/// x times the transposed values of a quantized weight, in f32.
struct QuantizedMatmul : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t input) {
    return input == 0 ? InputRole::converted : InputRole::blocks;
  }

  static void check_dtypes(const Given<TensorRef>& call) {
    require_spare_axis(call.shape(0).size());
    Dequantize::require_single_or_half(call.dtype(0));
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    if (call.shape(1).size() < 2)
      fail(ErrorKind::invalid, "the weight needs at least two dimensions");
    const auto values = Dequantize::decoded_shape(call.inputs[1].view);
    return Matmul::product_shape(call.shape(0),
                                 values.with_last({values.back(), values[values.size() - 2]}));
  }
};

}  // namespace gpud::core::families
