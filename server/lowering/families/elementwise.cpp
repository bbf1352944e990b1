#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_elementwise(Builder& builder, const Call& call) {
  const auto input = [&](size_t which) { return value_of(call, which, call.operand_dtype); };
  if (call.op == Op::copy || call.op == Op::astype) {
    builder.assign(call.output, input(0));
  } else if (call.op == Op::where) {
    builder.assign(call.output, where(value_of(call, 0, DType::boolean), input(1), input(2)));
  } else {
    std::vector<Expression> arguments;
    arguments.reserve(call.inputs.size());
    for (size_t i = 0; i < call.inputs.size(); ++i) arguments.push_back(input(i));
    builder.assign(call.output, {call.op, std::move(arguments)});
  }
}

}  // namespace gpud::core::server
