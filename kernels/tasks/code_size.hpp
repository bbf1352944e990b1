#pragma once

// How much code an expression makes. Compilers inline every step, and some take a time that grows
// much faster than a kernel's branches and loops, so no kernel may have more than a fixed amount.

#include "protocol/ops/ops.hpp"

namespace gpud::core {

/// Of one kernel's expression, counted in additions. Any one step fits.
constexpr size_t max_code_size = 64;

/// Of one step of an expression.
inline size_t code_size(Op op) {
  switch (op) {
    case Op::sin:
    case Op::cos:
    case Op::pow:
    case Op::remainder:
    case Op::floor_divide:
      return 16;
    default:
      return info(op).type_rule == TypeRule::transcendental ? 8 : 1;
  }
}

}  // namespace gpud::core
