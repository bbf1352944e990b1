#pragma once

#include "kernels/assembly/source_writer.hpp"

namespace gpud::core::kernels {

/// Adds a matvec or block_product kernel: vectors.cl, then the skeleton once for each part.
void add_vector_products(SourceWriter& writer);

/// Defines what codes.cl needs to read the quantized operand in `slot`.
void define_format(SourceWriter& writer, size_t slot);

}  // namespace gpud::core::kernels
