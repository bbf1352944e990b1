// Ops that reduce along some axes, and then do something element-wise with the result.

#include <cfloat>
#include <utility>

#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

Folds folds_along_rows(Planner& planner, const Call& call) {
  std::vector<Operand> tensors;
  for (const Argument& input : call.inputs) {
    if (const auto* tensor = std::get_if<Operand>(&input)) tensors.push_back(*tensor);
  }
  return {planner, call.accumulator(), call.attributes.normalised_axes(call.output.rank()),
          call.output, tensors};
}

/// Subtracting the mean first keeps a large one from swamping the variance.
Expression deviation(const Folds& folds, const Call& call) {
  return call.value(0, call.accumulator()) - folds.average(call.tensor(0));
}

}  // namespace

void plan_moment(Planner& planner, const Call& call) {
  const Folds folds(planner, call.accumulator(),
                    call.attributes.reduced_axes(call.tensor(0).rank()));
  if (call.op == Op::mean) {
    planner.assign(output_with_kept_axes(call), folds.average(call.tensor(0)));
    return;
  }
  const Expression x = deviation(folds, call);
  planner.assign(output_with_kept_axes(call),
                 folds.average(x * x, call.attributes.real(AttributeKey::correction, 0)));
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
  const Folds folds = folds_along_rows(planner, call);
  const Expression shifted = call.value(0, call.accumulator()) - folds.of(Op::max, call.tensor(0));
  const Expression weights = folds.kept({Op::exp, {shifted}});
  const Expression total = folds.of(Op::sum, weights);
  planner.assign(call.output, call.op == Op::softmax ? weights * folds.kept(total.like(1.0) / total)
                                                     : shifted - folds.kept({Op::log, {total}}));
}

void plan_norm(Planner& planner, const Call& call) {
  const DType dtype = call.accumulator();
  const Folds folds = folds_along_rows(planner, call);
  const bool centres = call.op == Op::layer_norm;
  const double epsilon = dtype == DType::f64 ? DBL_EPSILON : FLT_EPSILON;
  const Expression eps(call.attributes.real(AttributeKey::eps, centres ? 1e-5 : epsilon), dtype);

  const Expression x = centres ? deviation(folds, call) : call.value(0, dtype);
  Expression result = x * folds.kept({Op::rsqrt, {folds.average(x * x) + eps}});
  if (call.inputs.size() > 1) result = result * call.value(1, dtype);
  if (call.inputs.size() > 2) result = result + call.value(2, dtype);
  planner.assign(call.output, result);
}

}  // namespace gpud::core::server
