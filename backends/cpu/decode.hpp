#pragma once

#include <cstddef>

#include "protocol/tensor/dtype.hpp"

namespace gpud::core::cpu {

/// For `count` neighbouring blocks, of at most block_length values in all.
using Decoder = void (*)(const std::byte* block, int64_t count, float* values);

Decoder decoder_of(DType dtype);

}  // namespace gpud::core::cpu
