#include "server/lowering/lowerings.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {

void lower_reduction(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  reduce_into(builder, call.op, output_with_kept_axes(call), x,
              call.attributes->reduced_axes(x.rank()));
}

}  // namespace gpud::core::server
