#include <cfloat>

#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_norm(Builder& builder, const Call& call) {
  const DType dtype = call.accumulator();
  const Folds folds(builder, call);
  const bool centres = call.op == Op::layer_norm;
  const double epsilon = dtype == DType::f64 ? DBL_EPSILON : FLT_EPSILON;
  const Expression eps(call.attributes->real(AttributeKey::eps, centres ? 1e-5 : epsilon), dtype);
  const Expression x = centres ? folds.deviation(call.tensor(0)) : value_of(call, 0, dtype);
  Expression result = x * folds.kept({Op::rsqrt, {folds.average(x * x) + eps}});
  if (call.inputs.size() > 1) result = result * value_of(call, 1, dtype);
  if (call.inputs.size() > 2) result = result + value_of(call, 2, dtype);
  builder.assign(call.output, result);
}

}  // namespace gpud::core::server
