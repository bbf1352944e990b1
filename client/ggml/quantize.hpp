#pragma once

#include "tensors.hpp"

namespace gpud::ggml {

/// A part of every block.
struct Field {
  size_t byte;
  int64_t count;
  Tensor values;  // the blocks' shape, and then `count`
};

/// The blocks for values of four axes, as a KV cache is written. Throws Unsupported for the
/// dtypes that no cache uses.
std::vector<Field> quantize(Tensors& tensors, const Tensor& values, const Shape& shape,
                            DType dtype);

}  // namespace gpud::ggml
