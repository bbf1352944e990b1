#include "reference/functions.hpp"

#include <cmath>
#include <numbers>

namespace gpud::reference {
namespace {

using enum Function::Result;

#define OF(expression)                                                                    \
  []([[maybe_unused]] Real a, [[maybe_unused]] Real b, [[maybe_unused]] Real c) -> Real { \
    return expression;                                                                    \
  }

/// For errors, where `c` is the exact result.
constexpr auto rounding = OF(std::abs(c));
constexpr auto few_units = OF(16 * std::abs(c));

Real smaller(Real a, Real b) {
  return std::isnan(a) || std::isnan(b) ? NAN : std::min(a, b);
}

Real larger(Real a, Real b) {
  return -smaller(-a, -b);
}

/// Python's %.
Real modulo(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0L, b);
  return std::signbit(rest) != std::signbit(b) ? rest + b : rest;
}

Real floor_quotient(Real a, Real b) {
  if (a == 0 || b == 0 || std::isinf(a) || std::isinf(b)) return a / b;
  if (std::abs(a) < std::abs(b)) return std::signbit(a) != std::signbit(b) ? -1 : 0;
  return std::round((a - modulo(a, b)) / b);
}

#define OF_WORDS(expression)                                        \
  [](Real x, Real y) -> uint64_t {                                  \
    [[maybe_unused]] const uint64_t a = word_of(x), b = word_of(y); \
    return expression;                                              \
  }

uint64_t integer_quotient(Real a, Real b) {
  if (b == 0) return 0;
  const uint64_t dividend = word_of(std::abs(a)), divisor = word_of(std::abs(b));
  if ((a < 0) == (b < 0)) return dividend / divisor;
  return -(dividend / divisor + (dividend % divisor != 0 ? 1 : 0));
}

uint64_t integer_power(Real a, Real b) {
  if (b < 0) return std::abs(a) == 1 ? integer_power(a, std::fmod(-b, 2.0L)) : 0;
  const uint64_t root = b == 0 ? 1 : integer_power(a, std::floor(b / 2));
  return root * root * (std::fmod(b, 2.0L) == 1 ? word_of(a) : 1);
}

uint64_t shifted_right(Real a, Real count) {
  return word_of(
      std::floor(std::ldexp(a, count < 0 || count > 64 ? -64 : -static_cast<int>(count))));
}

Real neighbour(Real a, Real b, DType dtype) {
  if (dtype == DType::f64) return std::nextafter(static_cast<double>(a), static_cast<double>(b));
  return std::nextafter(static_cast<float>(a), static_cast<float>(b));
}

Function of_bits(const char* name, uint64_t (*meaning)(Real, Real), bool takes_bool) {
  return {name, 2, same, nullptr, meaning, nullptr, takes_bool};
}

/// glibc's long double pow gives infinity for -infinity to the power of -2^63.
Real power(Real a, Real b) {
  return std::isinf(a) ? std::pow(static_cast<double>(a), static_cast<double>(b)) : std::pow(a, b);
}

Real logistic(Real a) {
  return 1 / (1 + std::exp(-a));
}

Real softplus(Real a) {
  return a > 100 ? a : std::log1p(std::exp(a));
}

Real hard_sigmoid(Real a) {
  return smaller(larger((a + 3) / 6, 0), 1);
}

Real log_of_sum(Real a, Real b) {
  if (a == b) return a + std::numbers::ln2_v<Real>;
  return larger(a, b) + softplus(-std::abs(a - b));
}

Function exact(const char* name, size_t arity, Function::OnReals meaning) {
  return {name, arity, same, meaning};
}

Function predicate(const char* name, size_t arity, Function::OnReals meaning) {
  return {.name = name, .arity = arity, .result = boolean, .on_reals = meaning, .takes_bool = true};
}

Function algebraic(const char* name, size_t arity, Function::OnReals meaning) {
  return {name, arity, floating, meaning, nullptr, few_units, true};
}

Function transcendental(const char* name, Function::OnReals meaning,
                        Function::OnReals error = few_units) {
  return {name, 1, floating, meaning, nullptr, error, true, true};
}

}  // namespace

const std::vector<Function>& all_functions() {
  // In the activations, the error is relative to the input where the result vanishes.
  constexpr auto of_input = OF(16 * std::abs(a));
  static const std::vector<Function> functions{
      {"add", 2, same, OF(a + b), OF_WORDS(a + b), rounding},
      {"subtract", 2, same, OF(a - b), OF_WORDS(a - b), rounding},
      {"multiply", 2, same, OF(a * b), OF_WORDS(a * b), rounding},
      {"floor_divide", 2, same, OF(floor_quotient(a, b)), integer_quotient, few_units},
      {"remainder", 2, same, OF(modulo(a, b)),
       OF_WORDS(b == 0 ? 0 : a - integer_quotient(x, y) * b), rounding},
      {"pow", 2, same, OF(power(a, b)), integer_power,
       OF((32 + 8 * std::abs(std::log(std::abs(c)))) * std::abs(c)), false, true},
      {"negative", 1, same, OF(-a), OF_WORDS(-a)},
      {"abs", 1, same, OF(std::abs(a)), OF_WORDS(word_of(std::abs(x)))},
      of_bits("bitwise_and", OF_WORDS(a & b), true),
      of_bits("bitwise_or", OF_WORDS(a | b), true),
      of_bits("bitwise_xor", OF_WORDS(a ^ b), true),
      of_bits("bitwise_left_shift", OF_WORDS(b < 64 ? a << b : 0), false),
      of_bits("bitwise_right_shift", shifted_right, false),
      {"copysign", 2, floating, OF(std::copysign(a, std::isnan(b) ? 1 : b)), nullptr, nullptr,
       true},
      {"nextafter", 2, floating, OF(b), nullptr, nullptr, true},  // see evaluate()
      {"atan2", 2, floating, OF(std::atan2(a, b)), nullptr, few_units, true, true},
      transcendental("log2", OF(std::log2(a))),
      transcendental("log10", OF(std::log10(a))),
      exact("sign", 1,
            OF(a == 0          ? 0
               : std::isnan(a) ? a
                               : std::copysign(1.0L, a))),
      exact("minimum", 2, OF(smaller(a, b))),
      exact("maximum", 2, OF(larger(a, b))),
      exact("clip", 3, OF(smaller(larger(a, b), c))),
      exact("floor", 1, OF(std::floor(a))),
      exact("ceil", 1, OF(std::ceil(a))),
      exact("round", 1, OF(std::nearbyint(a))),
      exact("relu", 1, OF(larger(a, 0))),
      {.name = "where",
       .arity = 3,
       .result = same,
       .on_reals = OF(a != 0 ? b : c),
       .takes_bool = true},
      predicate("equal", 2, OF(a == b)),
      predicate("not_equal", 2, OF(a != b)),
      predicate("less", 2, OF(a < b)),
      predicate("less_equal", 2, OF(a <= b)),
      predicate("greater", 2, OF(a > b)),
      predicate("greater_equal", 2, OF(a >= b)),
      predicate("isnan", 1, OF(std::isnan(a))),
      predicate("isfinite", 1, OF(std::isfinite(a))),
      predicate("logical_and", 2, OF(a != 0 && b != 0)),
      predicate("logical_or", 2, OF(a != 0 || b != 0)),
      predicate("logical_xor", 2, OF((a != 0) != (b != 0))),
      predicate("logical_not", 1, OF(a == 0)),
      algebraic("divide", 2, OF(a / b)),
      algebraic("sqrt", 1, OF(std::sqrt(a))),
      algebraic("rsqrt", 1, OF(1 / std::sqrt(a))),
      transcendental("exp", OF(std::exp(a))),
      transcendental("expm1", OF(std::expm1(a))),
      transcendental("log", OF(std::log(a))),
      transcendental("log1p", OF(std::log1p(a))),
      transcendental("sin", OF(std::sin(a))),
      transcendental("cos", OF(std::cos(a))),
      transcendental("tanh", OF(std::tanh(a))),
      transcendental("erf", OF(std::erf(a))),
      transcendental("sigmoid", OF(logistic(a))),
      transcendental("silu", OF(a * logistic(a)), of_input),
      transcendental("gelu", OF(a * std::erfc(-a / std::sqrt(2.0L)) / 2), of_input),
      transcendental("gelu_tanh",
                     OF(a *
                        (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<Real>) *
                                       (a + 0.044715L * a * a * a))) /
                        2),
                     of_input),
  };
  return functions;
}

const std::vector<Function>& composed_functions() {
  constexpr auto of_steps = OF(48 * std::abs(c));
  static const std::vector<Function> functions{
      {"square", 1, same, OF(a * a), OF_WORDS(a * a), rounding},
      {"bitwise_invert", 1, same, nullptr, OF_WORDS(~a), nullptr, true},
      exact("trunc", 1, OF(std::trunc(a))),
      exact("relu6", 1, OF(smaller(larger(a, 0), 6))),
      predicate("isinf", 1, OF(std::isinf(a))),
      predicate("signbit", 1, OF(!std::isnan(a) && std::signbit(a))),
      algebraic("reciprocal", 1, OF(1 / a)),
      algebraic("hypot", 2, OF(std::hypot(a, b))),
      algebraic("softsign", 1, OF(a / (1 + std::abs(a)))),
      algebraic("hardsigmoid", 1, OF(hard_sigmoid(a))),
      algebraic("hardswish", 1, OF(a * hard_sigmoid(a))),
      transcendental("tan", OF(std::tan(a)), of_steps),
      transcendental("asin", OF(std::asin(a)), of_steps),
      transcendental("acos", OF(std::acos(a)), of_steps),
      transcendental("atan", OF(std::atan(a))),
      transcendental("sinh", OF(std::sinh(a)), of_steps),
      transcendental("cosh", OF(std::cosh(a)), of_steps),
      transcendental("asinh", OF(std::asinh(a)), of_steps),
      transcendental("acosh", OF(std::acosh(a)), of_steps),
      transcendental("atanh", OF(std::atanh(a)), of_steps),
      transcendental("softplus", OF(softplus(a)), of_steps),
      transcendental("logsigmoid", OF(-softplus(-a)), of_steps),
      transcendental("mish", OF(a * std::tanh(softplus(a))), OF(48 * std::abs(a))),
      transcendental(
          "selu", OF(1.0507009873554804934L * (a > 0 ? a : 1.6732632423543772848L * std::expm1(a))),
          of_steps),
      // Its two terms may cancel.
      {"logaddexp", 2, floating, OF(log_of_sum(a, b)), nullptr, OF(48 * (std::abs(c) + 1)), true,
       true},
  };
  return functions;
}

bool Function::takes(DType dtype) const {
  if (name == std::string("nextafter") && is_float(dtype)) return bytes_of(dtype) >= 4;
  return dtype == DType::boolean ? takes_bool : on_reals != nullptr || !is_float(dtype);
}

Expected evaluate(const Function& function, const std::vector<Array>& inputs) {
  const DType given = inputs[0].dtype;
  const DType dtype = function.result == floating && !is_float(given) ? DType::f32 : given;
  const Real unit = working_roundoff(dtype);
  const Real least = least_normal(dtype);

  Expected expected{{function.result == boolean ? DType::boolean : dtype, inputs[0].shape, {}}, {}};
  for (size_t i = 0; i < inputs[0].values.size(); ++i) {
    std::array<Real, 3> x{};
    for (size_t n = 0; n < inputs.size(); ++n)
      x[n] = convert_value(inputs[n].values[i], given, dtype);
    Real value = 0;
    Real slack = 0;
    if (!is_float(dtype) && function.on_integers) {
      const uint64_t word = function.on_integers(x[0], x[1]);
      value = wrap(dtype == DType::boolean ? word & 1 : word, dtype);
    } else if (function.name == std::string("nextafter")) {
      value = neighbour(x[0], x[1], dtype);
      slack = std::abs(value) < least ? least : 0;
    } else {
      value = function.on_reals(x[0], x[1], x[2]);
      if (function.error) slack = unit * function.error(x[0], x[1], value) + least;
    }
    expected.append({value, slack});
  }
  return expected;
}

}  // namespace gpud::reference
