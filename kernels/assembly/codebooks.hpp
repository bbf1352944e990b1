#pragma once

// GLSL reads the codebooks from a uniform buffer. As arrays of constants, they take Mesa minutes to
// compile, since it copies one at every place that indexes it.

#include <span>

#include "kernels/assembly/variant.hpp"

namespace gpud::core::kernels {

/// It follows those of the parameters and the operands.
constexpr uint32_t codebook_binding = 1 + max_task_operands;

struct Codebook {
  std::string_view name;
  std::span<const uint32_t> words;
};

/// In the order of the buffer, with nothing between them.
std::span<const Codebook> all_codebooks();

bool reads_codebooks(const Variant& variant);

}  // namespace gpud::core::kernels
