#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gpud::core {

enum class Op : uint16_t {
#define GPUD_OP(number, name, ...) name = (number),
#define GPUD_ELEMENTWISE GPUD_OP
#define GPUD_REDUCTION GPUD_OP
#include "protocol/ops/ops.def"

  /// What graphs, errors and profiles call any user's kernel. It is not among the op_count().
  kernel = UINT16_MAX,
};

enum class Family : uint8_t {
#define GPUD_FAMILY(name, ...) name,
#include "protocol/ops/ops.def"
};

/// The type that an op's inputs are converted to.
enum class TypeRule : uint8_t {
  unchanged,       // the input's
  moved,           // the `dtype` attribute, else the promoted type; nothing is computed with it
  counted,         // as moved, but computed with, and not bool
  ranked,          // the input's; the result is i64
  requested,       // the `dtype` attribute, which is required
  numeric,         // the inputs' promoted type, which must not be bool
  widened,         // the `dtype` attribute; without it a float's own type, else i64 or u64
  integral,        // the inputs' promoted type, which must be an integer
  bitwise,         // as integral, or bool
  floating,        // the inputs' promoted type if that is a float, else f32
  transcendental,  // as floating
  compared,        // the inputs' promoted type; the result is bool
  logical,         // bool
  selected,        // the first input to bool, and the others to their promoted type
};

constexpr bool takes_only_floats(TypeRule rule) {
  return rule == TypeRule::floating || rule == TypeRule::transcendental;
}

constexpr bool takes_no_floats(TypeRule rule) {
  return rule == TypeRule::integral || rule == TypeRule::bitwise;
}

constexpr size_t max_elementwise_arity = 3;

struct OpInfo {
  Op op;
  std::string_view name;
  Family family;
  size_t least_arity;
  size_t arity;  // with every optional input
  TypeRule type_rule;
  std::string_view attributes;  // their names, between spaces
  std::string_view expression;  // element-wise ops
  Op combine;                   // reductions
  float identity;               // reductions
};

size_t op_count();

/// Throws for a number that is no op.
const OpInfo& info(Op op);

std::optional<Op> find_op(std::string_view name);

}  // namespace gpud::core
