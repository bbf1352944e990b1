#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {

void lower_extremum(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const AxisSet axes = call.attributes->reduced_axes(x.rank());
  const Operand best =
      reduce(builder, call.op == Op::argmax ? Op::max : Op::min, x.dtype(), x, axes);

  Extents strides = Extents::filled(x.rank(), 0);
  Term stride = 1;
  for (size_t axis = x.rank(); axis-- > 0;) {
    if (axes.contains(axis)) strides[axis] = std::exchange(stride, stride * x.shape()[axis]);
  }
  // If there is a NaN then the best is NaN, which nothing equals.
  const Expression is_best(Op::logical_or, {{Op::equal, {x, best}}, {Op::isnan, {x}}});
  const Operand candidates = builder.store(
      where(is_best, Expression::counter(x.shape(), strides), extreme_of(DType::i32, true)));
  assign_positions(builder, output_with_kept_axes(call),
                   reduce(builder, Op::min, DType::i32, candidates, axes));
}

}  // namespace gpud::core::server
