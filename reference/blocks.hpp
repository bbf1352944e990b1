#pragma once

// Quantized blocks, one value at a time. Such an Array's `values` are its bytes.

#include "reference/array.hpp"

namespace gpud::reference {

inline bool has_blocks(DType dtype) {
  return dtype > DType::boolean && dtype < DType::i16;
}

int64_t values_in_block(DType dtype);
size_t bytes_in_block(DType dtype);
const char* label_of_blocks(DType dtype);

/// A value is their sum.
struct Terms {
  Real scaled = 0;
  Real bias = 0;
};

/// Of value `i` of the block at a row-major position.
Terms terms_of(const Array& blocks, size_t position, int i);

/// Any codes, with factors of either sign that keep the values near 1.
Array random_blocks(DType dtype, const Shape& shape, std::mt19937& random);

}  // namespace gpud::reference
