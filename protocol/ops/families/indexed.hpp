#pragma once

#include "protocol/ops/family.hpp"

namespace gpud::core::families {

/// What the families whose second input is indices have in common.
struct Indexed : FamilyDefaults {
  static InputRole role(Op /*op*/, size_t input) {
    return input == 1 ? InputRole::index : InputRole::value;
  }

  static bool moves_blocks(Op op) { return op != Op::index_add; }

  static void check_dtypes(const Given<TensorRef>& call) {
    const DType dtype = call.dtype(1);
    if (info(dtype).category != Category::integer)
      fail(ErrorKind::invalid, "indices must be integers, not ", dtype);
    if (!call.attributes.flag(AttributeKey::check_indices, true) && dtype != DType::i32)
      fail(ErrorKind::invalid, "unchecked indices must be i32, not ", dtype);
  }
};

}  // namespace gpud::core::families
