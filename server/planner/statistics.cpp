// Ops that reduce along some axes, and then do something element-wise with the result.

#include <cfloat>
#include <cmath>
#include <utility>

#include "server/planner/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// The sum over `axes`, in `dtype`, divided by their volume less `correction`.
Expression average(Planner& planner, DType dtype, const Operand& input, AxisSet axes,
                   double correction = 0) {
  const double count = static_cast<double>(axes.volume(input.shape())) - correction;
  if (count <= 0) return {std::nan(""), dtype};
  return reduce(planner, Op::sum, dtype, input, axes) / Expression(count, dtype);
}

Expression mean_square(Planner& planner, const Expression& value, AxisSet axes,
                       double correction = 0) {
  return average(planner, value.dtype(), planner.store(value * value), axes, correction);
}

/// Subtracting the mean first keeps a large one from swamping the variance.
Expression deviation(Planner& planner, const Call& call, AxisSet axes) {
  return call.value(0, call.accumulator()) -
         average(planner, call.accumulator(), call.tensor(0), axes);
}

}  // namespace

void plan_moment(Planner& planner, const Call& call) {
  const AxisSet axes = call.attributes.reduced_axes(call.tensor(0).rank());
  const double correction = call.attributes.real(AttributeKey::correction, 0);
  planner.assign(output_with_kept_axes(call),
                 call.op == Op::mean
                     ? average(planner, call.accumulator(), call.tensor(0), axes)
                     : mean_square(planner, deviation(planner, call, axes), axes, correction));
}

void plan_extremum(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const AxisSet axes = call.attributes.reduced_axes(x.rank());
  const Operand best =
      reduce(planner, call.op == Op::argmax ? Op::max : Op::min, x.dtype(), x, axes);

  Dims strides = Dims::filled(x.rank(), 0);
  int64_t stride = 1;
  for (size_t axis = x.rank(); axis-- > 0;) {
    if (axes.contains(axis)) strides[axis] = std::exchange(stride, stride * x.shape()[axis]);
  }
  // If there is a NaN then the best is NaN, which nothing equals.
  const Expression is_best(Op::logical_or, {{Op::equal, {x, best}}, {Op::isnan, {x}}});
  const Operand candidates = planner.store(
      where(is_best, Expression::counter(x.shape(), strides), extreme_of(DType::i32, true)));
  assign_positions(planner, output_with_kept_axes(call),
                   reduce(planner, Op::min, DType::i32, candidates, axes));
}

void plan_softmax(Planner& planner, const Call& call) {
  const DType dtype = call.accumulator();
  const AxisSet axes = call.attributes.normalised_axes(call.output.rank());
  const Expression shifted =
      call.value(0, dtype) - reduce(planner, Op::max, dtype, call.tensor(0), axes);
  const Operand weights = planner.store({Op::exp, {shifted}});
  const Operand total = reduce(planner, Op::sum, dtype, weights, axes);
  planner.assign(call.output, call.op == Op::softmax ? weights / total
                                                     : shifted - planner.store({Op::log, {total}}));
}

void plan_norm(Planner& planner, const Call& call) {
  const DType dtype = call.accumulator();
  const AxisSet axes = call.attributes.normalised_axes(call.output.rank());
  const bool centres = call.op == Op::layer_norm;
  const double epsilon = dtype == DType::f64 ? DBL_EPSILON : FLT_EPSILON;
  const Expression eps(call.attributes.real(AttributeKey::eps, centres ? 1e-5 : epsilon), dtype);

  const Expression x = centres ? deviation(planner, call, axes) : call.value(0, dtype);
  Expression result = x / Expression(Op::sqrt, {mean_square(planner, x, axes) + eps});
  if (call.inputs.size() > 1) result = result * call.value(1, dtype);
  if (call.inputs.size() > 2) result = result + call.value(2, dtype);
  planner.assign(call.output, result);
}

}  // namespace gpud::core::server
