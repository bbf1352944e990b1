#pragma once

// Products of `fast` precision, whose factors are rounded to 16 bits for a device's matrix units.

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Matrices of f16 or bf16 whose rows run along k. f16 has too little range for every f32, so each
/// of its rows may have been divided by a scale.
struct Rounded {
  Operand rows;
  std::optional<Operand> scales;  // f32, with a last extent of 1
};

/// Whether the session's products of that dtype run on matrix units.
bool has_matrix_units(const Builder& builder, DType half);

/// Finite values stay finite. A row that is not may become NaN.
Rounded round_rows(Builder& builder, const Operand& matrices, DType half);

/// The same, for the values of quantized blocks.
Rounded round_blocks(Builder& builder, const Operand& blocks, DType half);

/// Writes a times the transpose of b.
void multiply_rounded(Builder& builder, const Operand& output, const Rounded& a, const Rounded& b);

/// What products of a's and b's rows come to, with the scales put back.
Expression rescaled(const Operand& products, const Rounded& a, const Rounded& b);

}  // namespace gpud::core::server
