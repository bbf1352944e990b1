#include "server/lowering/folds.hpp"

#include <bit>
#include <cmath>

#include "server/graph/reach.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

std::vector<Operand> tensors_of(const Call& call) {
  std::vector<Operand> tensors;
  tensors.reserve(call.inputs.size());
  for (const Argument& input : call.inputs) tensors.push_back(input.tensor());
  return tensors;
}

}  // namespace

Folds::Folds(Builder& builder, DType dtype, AxisSet axes, const Operand& output,
             std::span<const Operand> inputs)
    : Folds(builder, dtype, axes) {
  if (output.rank() == 0 || axes.bits != AxisSet::only(output.rank() - 1).bits) return;
  const auto reaches_row = [&](const Operand& operand) {
    return reaches_along(broadcast_to(operand.view, output.shape()), output.rank() - 1,
                         builder.limits());
  };
  in_registers_ = output.shape().back() <= builder.limits().max_row &&
                  accumulator_of(output.dtype()) == dtype &&
                  last_axis_is_innermost(inputs[0].view) && reaches_row(output) &&
                  std::ranges::all_of(inputs, reaches_row);
}

Folds::Folds(Builder& builder, const Call& call)
    : Folds(builder, call.accumulator(), call.attributes->normalised_axes(call.output.rank()),
            call.output, tensors_of(call)) {}

Expression Folds::of(Op op, const Expression& value) const {
  if (in_registers_) return {op, {value.to(dtype_)}};
  const Operand* stored = value.operand();
  return reduce(builder_, op, dtype_, stored != nullptr ? *stored : builder_.store(value), axes_);
}

Expression Folds::average(const Expression& value, double correction) const {
  const auto divisor_of = [](const Term::Values& of) {
    const double count = static_cast<double>(of[0]) - std::bit_cast<double>(of[1]);
    return word_of(count > 0 ? count : std::nan(""));
  };
  const Term divisor =
      Term::of(divisor_of, axes_.volume(value.shape()), Literal::of(correction).word);
  return of(Op::sum, value) / Expression(Literal{Category::floating, divisor}, dtype_);
}

}  // namespace gpud::core::server
