#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"

namespace gpud::core::server {

void lower_index_copy(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t axis = call.attributes->axis(x.rank(), 0);
  const Operand indices = indices_for_scatter(builder, call, x.shape()[axis]);
  if (!x.coincides_with(call.output)) builder.assign(call.output, x);
  scatter(builder, call.output, axis, indices, call.tensor(2));
}

}  // namespace gpud::core::server
