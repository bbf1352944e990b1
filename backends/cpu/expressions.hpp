#pragma once

// The op table's expressions as C++: the host's prelude for functions, which here overload.

#include "backends/cpu/exponential.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::dialect {

using std::atan2, std::log10, std::log2;
using std::ceil, std::copysign, std::fabs, std::floor, std::fmod, std::isinf, std::rint, std::sqrt;
using std::cos, std::erf, std::expm1, std::log, std::log1p, std::pow, std::sin, std::tanh;

[[gnu::always_inline]] inline float exp(float x) {
  return cpu::exponential(x);
}

inline double exp(double x) {
  return std::exp(x);
}

#define FN(name) op_##name
#define UNUSED(x) static_cast<void>(x)
#define NEXT_BITS64(bits, is_up) ((is_up) ? (bits) + 1u : (bits) - 1u)
#define HAS_TRANSCENDENTALS 1

#define T float
#define T_WIDTH 32
#include "protocol/tensor/float_functions.inc"
#undef T
#undef T_WIDTH

#define T double
#define T_WIDTH 64
#include "protocol/tensor/float_functions.inc"
#undef T
#undef T_WIDTH

#define T int
#define T_WIDTH 32
#define T_IS_SIGNED 1
#include "protocol/tensor/integer_functions.inc"
#undef T
#undef T_WIDTH
#undef T_IS_SIGNED

#define T uint
#define T_WIDTH 32
#define T_IS_SIGNED 0
#include "protocol/tensor/integer_functions.inc"
#undef T
#undef T_WIDTH
#undef T_IS_SIGNED

#define T int64_t
#define T_WIDTH 64
#define T_IS_SIGNED 1
#include "protocol/tensor/integer_functions.inc"
#undef T
#undef T_WIDTH
#undef T_IS_SIGNED

#define T uint64_t
#define T_WIDTH 64
#define T_IS_SIGNED 0
#include "protocol/tensor/integer_functions.inc"
#undef T
#undef T_WIDTH
#undef T_IS_SIGNED

template <Op>
struct Expression;
#define GPUD_ELEMENTWISE(number, name, arity, rule, expression)    \
  template <>                                                      \
  struct Expression<Op::name> {                                    \
    template <class T>                                             \
    static T of(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { \
      return expression;                                           \
    }                                                              \
  };
#include "protocol/ops/ops.def"

}  // namespace gpud::core::dialect
