#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Writes the values of quantized blocks along the output's last axis.
inline void decode(Builder& builder, const Operand& output, const Operand& blocks) {
  const int64_t length = info(blocks.dtype()).block_length;
  const Operand values = output.split(output.rank() - 1, blocks.shape().back(), length);
  builder.add({.kind = Decode{},
               .own = {blocks.expanded(blocks.rank(), length)},
               .after = Elementwise::storing_result(values, DType::f32)});
}

}  // namespace gpud::core::server
