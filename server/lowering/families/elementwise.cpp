#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

namespace {

/// A signed integer with u64, whose promoted type would round them.
bool compares_unlike_integers(const Call& call) {
  const auto is_integer = [&](size_t input) {
    return !call.inputs[input].scalar &&
           info(call.tensor(input).dtype()).category == Category::integer;
  };
  return info(call.op).type_rule == TypeRule::compared && call.operand_dtype == DType::f64 &&
         call.inputs.size() == 2 && is_integer(0) && is_integer(1);
}

/// A negative number is less than any u64, as 0 is less than 1.
Expression compared_exactly(const Call& call) {
  const size_t signed_side = is_unsigned(call.tensor(0).dtype()) ? 1 : 0;
  const Expression signed_value = call.tensor(signed_side);
  const Expression is_negative(Op::less, {signed_value, signed_value.like(false)});
  const auto side = [&](size_t input) {
    return where(is_negative, Expression(input != signed_side, DType::u64),
                 value_of(call, input, DType::u64));
  };
  return {call.op, {side(0), side(1)}};
}

}  // namespace

void lower_elementwise(Builder& builder, const Call& call) {
  const auto input = [&](size_t which) { return value_of(call, which, call.operand_dtype); };
  if (call.op == Op::copy || call.op == Op::astype) {
    builder.assign(call.output, input(0));
  } else if (call.op == Op::where) {
    builder.assign(call.output, where(value_of(call, 0, DType::boolean), input(1), input(2)));
  } else if (compares_unlike_integers(call)) {
    builder.assign(call.output, compared_exactly(call));
  } else {
    std::vector<Expression> arguments;
    arguments.reserve(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i) arguments.push_back(input(i));
    builder.assign(call.output, {call.op, std::move(arguments)});
  }
}

}  // namespace gpud::core::server
