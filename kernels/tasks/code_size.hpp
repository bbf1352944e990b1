#pragma once

// How much code a formula makes. Compilers inline every step, and some take a time that grows
// much faster than a kernel's branches and loops, so no kernel may have more than a fixed amount.

#include "kernels/tasks/formula.hpp"

namespace gpud::core {

/// Of one formula, counted in additions. Any one step fits.
constexpr size_t max_code_size = 64;

/// Of one step of a formula.
inline size_t code_size(Op op) {
  switch (op) {
    case Op::sin:
    case Op::cos:
    case Op::atan2:
    case Op::pow:
    case Op::remainder:
    case Op::floor_divide:
      return 16;
    default:
      return info(op).type_rule == TypeRule::transcendental ? 8 : 1;
  }
}

inline size_t code_size(const Formula& formula) {
  size_t size = 0;
  for (const Step& step : formula) size += step.kind == Step::Kind::apply ? code_size(step.op) : 0;
  return size;
}

}  // namespace gpud::core
