#include "protocol/ops.hpp"

#include <array>
#include <cmath>

#include "protocol/error.hpp"

namespace gpud::core {
namespace {

constexpr std::array table{
#define GPUD_ELEMENTWISE(number, name, arity, rule, expression) \
  OpInfo{Op::name, #name, Family::elementwise, arity, TypeRule::rule, #expression, {}, 0},
#define GPUD_REDUCTION(number, name, rule, combine, identity) \
  OpInfo{Op::name, #name, Family::reduction, 1, TypeRule::rule, {}, Op::combine, identity},
#define GPUD_OP(number, name, arity, rule) \
  OpInfo{Op::name, #name, Family::name, arity, TypeRule::rule, {}, {}, 0},
#include "protocol/ops.def"
};

constexpr bool rows_are_in_order() {
  for (size_t i = 0; i < table.size(); ++i) {
    if (static_cast<size_t>(table[i].op) != i) return false;
  }
  return true;
}
static_assert(rows_are_in_order(), "ops.def must be numbered 0, 1, 2, ...");

}  // namespace

size_t op_count() {
  return table.size();
}

const OpInfo& info(Op op) {
  const auto number = static_cast<size_t>(op);
  if (number >= table.size()) fail(ErrorKind::invalid, "unknown op ", number);
  return table[number];
}

Op op_from_name(std::string_view name) {
  for (const OpInfo& row : table) {
    if (row.name == name) return row.op;
  }
  std::string known;
  for (const OpInfo& row : table) known += text(known.empty() ? "" : ", ", row.name);
  fail(ErrorKind::invalid, "unknown op '", name, "'; the ops are ", known);
}

}  // namespace gpud::core
