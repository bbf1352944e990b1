// Ops that fill their output part by part.

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void plan_arange(Planner& planner, const Call& call) {
  const DType dtype = call.accumulator();
  const Expression index = Expression::counter(call.output.shape(), {1}).to(dtype);
  planner.assign(call.output, call.value(0, dtype) + index * call.value(2, dtype));
}

void plan_concat(Planner& planner, const Call& call) {
  const size_t axis = call.attributes.axis(call.output.rank(), 0);
  int64_t first = 0;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const int64_t count = call.tensor(i).shape()[axis];
    planner.assign(call.output.part(axis, first, count), call.tensor(i));
    first += count;
  }
}

void pad_into(Planner& planner, const Operand& output, const Operand& input, const Dims& before,
              const Expression& border) {
  if (output.shape() != input.shape()) planner.assign(output, border);
  Operand inside = output;
  for (size_t axis = 0; axis < input.rank(); ++axis)
    inside = inside.part(axis, before[axis], input.shape()[axis]);
  planner.assign(inside, input);
}

void plan_pad(Planner& planner, const Call& call) {
  const Expression border(call.inputs.size() > 1 ? call.scalar(1) : false, call.output.dtype());
  pad_into(planner, call.output, call.tensor(0),
           pad_widths(call.attributes, AttributeKey::before, call.output.rank()), border);
}

}  // namespace gpud::core::server
