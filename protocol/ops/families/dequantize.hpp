#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// The values of quantized blocks, along the last axis.
struct Dequantize : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t /*input*/) { return InputRole::blocks; }

  static void require_single_or_half(DType dtype) {
    if (info(dtype).category == Category::floating && dtype != DType::f64) return;
    fail(ErrorKind::invalid, "works with f32, f16 or bf16, not ", dtype);
  }

  static void check_dtypes(const Given<TensorRef>& call) {
    require_single_or_half(call.attributes.dtype().value_or(DType::f32));
  }

  template <class Int>
  static BasicDims<Int> decoded_shape(const BasicView<Int>& blocks) {
    const Int count = blocks.rank() == 0 ? 1 : blocks.shape.back();
    return blocks.shape.with_last({count * info(blocks.dtype).block_length});
  }

  template <class Input>
  static auto shape(const Given<Input>& call) {
    return decoded_shape(call.inputs[0].view);
  }
};

}  // namespace gpud::core::families
