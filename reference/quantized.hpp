#pragma once

// Quantized blocks, one value at a time. Such an Array's `values` are its bytes.

#include "reference/array.hpp"

namespace gpud::reference {

inline bool has_blocks(DType dtype) {
  return dtype > DType::boolean;
}

int64_t values_in_block(DType dtype);

/// Any codes, with factors of either sign that keep the values near 1.
Array random_blocks(DType dtype, const Shape& shape, std::mt19937& random);

}  // namespace gpud::reference
