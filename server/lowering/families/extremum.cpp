#include "server/lowering/lowerings.hpp"
#include "server/lowering/reducing.hpp"
#include "server/lowering/sorting.hpp"

namespace gpud::core::server {

void lower_extremum(Builder& builder, const Call& call) {
  Operand x = call.tensor(0);
  Operand output = output_with_kept_axes(call);
  const AxisSet axes = call.attributes->reduced_axes(x.rank());
  const Term count = axes.volume(x.shape());
  for (size_t axis = 0, moved = 0; axis < call.inputs[0].view.rank(); ++axis) {
    if (!axes.contains(axis)) continue;
    x = x.with_axis_last(axis - moved);
    output.view = remove_axis(output.view, axis - moved);
    ++moved;
  }
  Extents rows = output.shape();
  rows.push_back(count);
  const Order order = call.op == Op::argmax ? Order::descending : Order::ascending_from_nan;
  builder.assign(output.expanded(output.rank()),
                 first_in_order(builder, builder.reshaped(x, rows), 1, order).positions);
}

}  // namespace gpud::core::server
