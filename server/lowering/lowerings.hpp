#pragma once

// plan_FAMILY queues the jobs for an op of that family. The output is empty only if there are
// indices to check. No input overlaps it, except the x of an index_copy in place.

#include "server/lowering/call.hpp"

// clang-format off
#define GPUD_LOWERED_FAMILIES(EACH)                                                            \
  EACH(reduction) EACH(moment) EACH(extremum) EACH(scan) EACH(ranking) EACH(arange)            \
  EACH(concat) EACH(pad) EACH(take) EACH(take_along_axis) EACH(index_copy) EACH(softmax)       \
  EACH(norm) EACH(rotary) EACH(attention) EACH(convolution) EACH(pool) EACH(resize)            \
  EACH(dequantize) EACH(quantized_matmul)
// clang-format on

namespace gpud::core::server {

#define GPUD_DECLARE(family) void plan_##family(Planner& planner, const Call& call);
GPUD_LOWERED_FAMILIES(GPUD_DECLARE)
#undef GPUD_DECLARE

// What one lowering lends to others.

/// `output` has the shape of `input`, with 1 for each of `axes`, and does not overlap it.
void reduce_into(Planner& planner, Op op, const Operand& output, Operand input, AxisSet axes);
Operand reduce(Planner& planner, Op op, DType dtype, const Operand& input, AxisSet axes);

/// A reduction's output, with the reduced axes kept.
Operand output_with_kept_axes(const Call& call);

/// Writes i32 positions as i64, on a device with or without that type.
void assign_positions(Planner& planner, const Operand& output, const Operand& positions);

/// Writes `input` at `before` in the output, and `border` around it.
void pad_into(Planner& planner, const Operand& output, const Operand& input, const Dims& before,
              const Expression& border);

/// take, for i32 indices that are in range and not negative.
void take_into(Planner& planner, const Operand& output, const Operand& x, size_t axis,
               const Operand& indices);

}  // namespace gpud::core::server
