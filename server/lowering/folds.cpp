#include "server/lowering/folds.hpp"

#include <cmath>

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

Folds::Folds(Planner& planner, DType dtype, AxisSet axes, const Operand& output,
             std::span<const Operand> inputs)
    : Folds(planner, dtype, axes) {
  if (output.rank() == 0 || axes.bits != AxisSet::only(output.rank() - 1).bits) return;
  const int64_t length = output.shape().back();
  const auto reaches_row = [&](const Operand& operand) {
    return length <= longest_run(operand.dtype(),
                                 operand.broadcast(output.shape()).view.strides.back(),
                                 planner.limits());
  };
  in_registers_ = length <= planner.limits().max_row && accumulator_of(output.dtype()) == dtype &&
                  last_axis_is_innermost(inputs[0].view) && reaches_row(output) &&
                  std::ranges::all_of(inputs, reaches_row);
}

Expression Folds::of(Op op, const Expression& value) const {
  if (in_registers_) return {op, {value.to(dtype_)}};
  const Operand* stored = value.operand();
  return reduce(planner_, op, dtype_, stored != nullptr ? *stored : planner_.store(value), axes_);
}

Expression Folds::average(const Expression& value, double correction) const {
  const double count = static_cast<double>(axes_.volume(value.shape())) - correction;
  if (count <= 0) return {std::nan(""), dtype_};
  return of(Op::sum, value) / Expression(count, dtype_);
}

}  // namespace gpud::core::server
