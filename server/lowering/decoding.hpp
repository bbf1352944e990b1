#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Whether a block's scales are multiples of f16 values that each fill a unit.
inline bool has_f16_factors(DType dtype) {
  return dtype != DType::iq1_m && dtype != DType::mxfp4 && dtype != DType::nvfp4;
}

/// Writes the values of quantized blocks along the output's last axis, each times any f32
/// `multipliers`, which broadcast to the blocks.
inline void decode(Builder& builder, const Operand& output, const Operand& blocks,
                   const std::optional<Operand>& multipliers = std::nullopt) {
  const int64_t length = info(blocks.dtype()).block_length;
  const Operand values = output.split(output.rank() - 1, blocks.shape().back(), length);
  Elementwise after;
  Elementwise::Value value = after.result(DType::f32);
  if (multipliers) {
    const Operand each = multipliers->expanded(blocks.rank()).broadcast(values.shape());
    value = after.apply(Op::multiply, DType::f32, {value, after.load(each)});
  }
  if (output.dtype() != DType::f32) value = after.apply(Op::astype, output.dtype(), {value});
  after.store(values, value);
  builder.add({.kind = Decode{}, .own = {blocks.expanded(blocks.rank(), length)}, .after = after});
}

}  // namespace gpud::core::server
