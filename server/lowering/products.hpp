#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Writes a times b, as the op `matmul` has it, to an output that neither overlaps. The factors are
/// converted to `dtype` first. If `is_fast`, f32 ones may be rounded to 16 bits.
void multiply(Builder& builder, const Operand& output, const Operand& a, const Operand& b,
              DType dtype, bool is_fast = false);

/// The matrices of a product, each with its batch axes.
struct Factors {
  Operand c, a, b;
  DType dtype;  // that a and b are converted to
  bool is_fast = false;
};

/// As a Matvec, if the device has them and it suits. Each of these is in the file of its name.
bool multiply_by_vectors(Builder& builder, const Factors& factors);
void multiply_matrices(Builder& builder, const Factors& factors);

/// The layout of each matrix, if BLAS can take them all.
std::optional<BasicBlasLayout<Term>> matrix_layout(const Layout& view);

}  // namespace gpud::core::server
