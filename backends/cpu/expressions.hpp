#pragma once

// The op table's expressions as C++: the host's prelude for functions, which here overload.

#include "backends/cpu/exponential.hpp"
#include "protocol/ops/ops.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::dialect {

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
#define HAS_TRANSCENDENTALS 1

#define T float
#include "protocol/tensor/float_functions.inc"
#undef T
#define T double
#include "protocol/tensor/float_functions.inc"
#undef T
#define T int
#include "protocol/tensor/integer_functions.inc"
#undef T
#define T int64_t
#include "protocol/tensor/integer_functions.inc"
#undef T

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
