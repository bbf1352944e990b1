#pragma once

// Convolutions and pools both see an image's windows as one more view of it.

#include "protocol/ops/families/windows.hpp"
#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// With the axes [batch, channels, height, width].
Operand as_images(Operand x, const families::Windows<Extents>& windows);

/// With the axes [batch, channels, window's row, window's column, row within it, column within it].
Operand windows_of(Builder& builder, const Operand& x, families::Windows<Extents> windows,
                   const Expression& border);

}  // namespace gpud::core::server
