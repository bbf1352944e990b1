#include "server/lowering/lowerings.hpp"
#include "server/lowering/sorting.hpp"

namespace gpud::core::server {

void lower_ranking(Builder& builder, const Call& call) {
  const size_t axis = call.attributes->axis(call.output.rank(), -1);
  const bool largest = call.attributes->flag(AttributeKey::largest, true);
  const Ranked best = first_in_order(builder, call.tensor(0).with_axis_last(axis),
                                     call.attributes->integer(AttributeKey::k),
                                     largest ? Order::descending : Order::ascending);
  builder.assign(call.output.with_axis_last(axis),
                 call.op == Op::topk ? best.values : best.positions);
}

}  // namespace gpud::core::server
