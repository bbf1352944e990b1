#pragma once

// Products of f32 rows with the rows of quantized weights.

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// As the op `quantized_matmul`, to an output of matrices.
void multiply_quantized(Builder& builder, const Operand& output, const Operand& x,
                        const Operand& weight, bool is_fast);

/// Whether one launch can choose among the matrices of `weights`, [matrices, rows, blocks].
bool can_choose_among(const Operand& weights, const Limits& limits);

/// For such weights. Each row of x, [..., k], meets the matrix that its i32 index names. The output
/// and the indices have x's other axes.
void multiply_rows_by_chosen(Builder& builder, const Operand& output, const Operand& x,
                             const Operand& indices, const Operand& weights, bool is_fast);

/// Null unless a BlockMatmul can take these weights.
const Candidate* block_tiles_for(const Builder& builder, const Operand& weights, bool is_fast);

/// Likewise for each of x's matrices, which have aligned rows of f16. One whose index is -1 is
/// skipped. Gives the products, in f32.
Operand multiply_tiles_by_chosen(Builder& builder, const Candidate& kernel, const Operand& x,
                                 const Operand& indices, const Operand& weights);

}  // namespace gpud::core::server
