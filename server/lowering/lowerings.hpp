#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

// lower_NAME adds the nodes for a call of that family, and is in families/NAME.cpp. The output is
// empty only if there are indices to check. No input overlaps it, except in an element-wise op, in
// a user's kernel, and for the x of an index_copy or index_add in place.
#define GPUD_FAMILY(name, ...) void lower_##name(Builder& builder, const Call& call);
#include "protocol/ops/ops.def"

/// A tensor or a scalar input, converted.
inline Expression value_of(const Call& call, size_t input, DType dtype) {
  const Argument& argument = call.inputs.at(input);
  return argument.scalar ? Expression(*argument.scalar, dtype)
                         : Expression(argument.tensor()).to(dtype);
}

}  // namespace gpud::core::server
