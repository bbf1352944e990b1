#include "protocol/ops/ops.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"

namespace gpud::core {
namespace {

constexpr OpInfo elementwise_row(Op op, std::string_view name, size_t arity, TypeRule rule,
                                 std::string_view expression) {
  const char* attributes = rule == TypeRule::requested ? "dtype" : "";
  return {op, name, Family::elementwise, arity, arity, rule, attributes, expression, {}, 0};
}

constexpr OpInfo reduction_row(Op op, std::string_view name, TypeRule rule, Op combine,
                               float identity) {
  const char* attributes = rule == TypeRule::widened ? "axis keepdims dtype" : "axis keepdims";
  return {op, name, Family::reduction, 1, 1, rule, attributes, {}, combine, identity};
}

constexpr std::array op_table{
#define GPUD_ELEMENTWISE(number, name, arity, rule, expression) \
  elementwise_row(Op::name, #name, arity, TypeRule::rule, #expression),
#define GPUD_REDUCTION(number, name, rule, combine, identity) \
  reduction_row(Op::name, #name, TypeRule::rule, Op::combine, identity),
#define GPUD_OP(number, name, family, least, most, rule, attributes) \
  OpInfo{Op::name, #name, Family::family, least, most, TypeRule::rule, attributes, {}, {}, 0},
#include "protocol/ops/ops.def"
};

constexpr OpInfo user_kernel_row{
    Op::kernel, "kernel", Family::user_kernel, 0, 0, TypeRule::unchanged, "", {}, {}, 0};

constexpr bool rows_are_in_order() {
  for (size_t i = 0; i < op_table.size(); ++i) {
    if (static_cast<size_t>(op_table[i].op) != i) return false;
  }
  return true;
}
static_assert(rows_are_in_order(), "ops.def must be numbered 0, 1, 2, ...");

}  // namespace

size_t op_count() {
  return op_table.size();
}

const OpInfo& info(Op op) {
  const auto number = static_cast<size_t>(op);
  if (number < op_table.size()) return op_table[number];
  if (op != Op::kernel) fail(ErrorKind::invalid, "unknown op ", number);
  return user_kernel_row;
}

std::optional<Op> find_op(std::string_view name) {
  for (const OpInfo& row : op_table) {
    if (row.name == name) return row.op;
  }
  return std::nullopt;
}

}  // namespace gpud::core
