#include "server/lowering/call.hpp"

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// A lowering may write its output piecemeal, and need not care what that overwrites.
void copy_inputs_that_overlap(Planner& planner, Call& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    auto* input = std::get_if<Operand>(&call.inputs[i]);
    if (input == nullptr || !input->overlaps(call.output)) continue;
    const bool is_in_place =
        call.op == Op::index_copy && i == 0 && input->coincides_with(call.output);
    if (!is_in_place) *input = planner.copy_of(*input, input->dtype());
  }
}

}  // namespace

Expression Call::value(size_t input, DType dtype) const {
  const Argument& argument = inputs.at(input);
  if (const auto* number = std::get_if<Number>(&argument)) return {*number, dtype};
  const auto* expression = std::get_if<Expression>(&argument);
  return (expression != nullptr ? *expression : Expression(tensor(input))).to(dtype);
}

bool has_expression(Op op) {
  return op == Op::matmul || op == Op::full || info(op).family == Family::elementwise;
}

Expression expression_of(const Call& call) {
  const auto& [operand_dtype, result_dtype, shape] = call.signature;
  if (call.op == Op::matmul) {
    return Expression(Product{call.tensor(0), call.tensor(1), operand_dtype, result_dtype, shape,
                              !call.output.block});
  }
  if (call.op == Op::copy || call.op == Op::astype || call.op == Op::full)
    return call.value(0, result_dtype);
  if (call.op == Op::where) {
    return where(call.value(0, DType::boolean), call.value(1, operand_dtype),
                 call.value(2, operand_dtype));
  }
  std::vector<Expression> arguments;
  arguments.reserve(call.inputs.size());
  for (size_t i = 0; i < call.inputs.size(); ++i) arguments.push_back(call.value(i, operand_dtype));
  return Expression(call.op, std::move(arguments)).to(result_dtype);
}

void plan(Planner& planner, Call call) {
  const Family family = info(call.op).family;
  const bool has_indices =
      family == Family::take || family == Family::take_along_axis || family == Family::index_copy;
  if (call.output.view.empty() && !has_indices) return;
  if (!has_expression(call.op)) copy_inputs_that_overlap(planner, call);
  switch (family) {
    case Family::elementwise:
    case Family::matmul:
    case Family::full:
      planner.assign(call.output, expression_of(call));
      break;
#define GPUD_LOWER(family)        \
  case Family::family:            \
    plan_##family(planner, call); \
    break;
      GPUD_LOWERED_FAMILIES(GPUD_LOWER)
#undef GPUD_LOWER
  }
}

}  // namespace gpud::core::server
