#pragma once

#include "kernels/assembly/source_writer.hpp"

namespace gpud::core::kernels {

/// Adds what every attention kernel builds on: how its operands are read and written, and
/// skeletons/heads.cl.
void add_heads(SourceWriter& writer);

}  // namespace gpud::core::kernels
