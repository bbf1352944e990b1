#pragma once

// Products of a large matrix with a few vectors, in the processor's best vector instructions.

#include <array>
#include <cstddef>
#include <span>

#include "protocol/tensor/dtype.hpp"

namespace gpud::core::cpu::simd {

/// Kernels take rows in bands, whose height divides this.
constexpr int64_t band_rows = 16;
constexpr size_t most_vectors = 8;

struct Matrix {
  DType dtype;
  const std::byte* first;
  int64_t rows;
  int64_t depth;   // values in a row
  int64_t stride;  // bytes from row to row; for a matrix of columns, from column to column
};

/// So many values of a vector, as multiples of one scale.
struct RoundedPart {
  static constexpr int length = 32;

  std::array<int8_t, length> codes;  // from -127 to 127
  float scale;
  float sum;                       // of the rounded values
  std::array<float, 2> half_sums;  // the same of each half
};

/// Adds the product of each row with vector `v` to sums[v][row]. Those have room for a multiple of
/// band_rows, and what lies past the last row is overwritten. The bits of a sum depend only on its
/// row, its vector and the instruction set.
template <class Element>
using Product = void (*)(const Matrix& matrix, std::span<const Element* const> vectors,
                         float* const* sums);

struct Kernels {
  const char* instruction_set;

  // Of quantized rows.
  Product<float> multiply_blocks;
  Product<RoundedPart> multiply_blocks_by_rounded;

  /// False if a value is not finite, or is so large or small that rounding might make a finite
  /// product infinite. `length` is a multiple of a part's.
  bool (*round_vector)(const float* values, int64_t length, RoundedPart* parts);

  // Of an f16 or bf16 matrix that is stored by rows, and by columns.
  Product<float> multiply_rows;
  Product<float> multiply_columns;
};

const Kernels& kernels();

}  // namespace gpud::core::cpu::simd
