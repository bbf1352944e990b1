#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Writes `input` at `before` in the output, and `border` around it.
inline void pad_into(Builder& builder, const Operand& output, const Operand& input,
                     const Dims& before, const Expression& border) {
  if (output.shape() != input.shape()) builder.assign(output, border);
  Operand inside = output;
  for (size_t axis = 0; axis < input.rank(); ++axis)
    inside = inside.part(axis, before[axis], input.shape()[axis]);
  builder.assign(inside, input);
}

}  // namespace gpud::core::server
