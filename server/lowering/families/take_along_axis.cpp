#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"

namespace gpud::core::server {

void lower_take_along_axis(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t axis = call.attributes->axis(x.rank(), -1);
  gather(builder, call.output, x.with_axis_last(axis).expanded(axis),
         indices_for_gather(builder, call, x.shape()[axis]));
}

}  // namespace gpud::core::server
