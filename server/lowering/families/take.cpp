#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"

namespace gpud::core::server {

void lower_take(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t axis = call.attributes->sole_axis(x.rank());
  take_into(builder, call.output, x, axis, indices_for_gather(builder, call, x.shape()[axis]));
}

}  // namespace gpud::core::server
