#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_concat(Builder& builder, const Call& call) {
  const size_t axis = call.attributes->axis(call.output.rank(), 0);
  Term first = 0;
  for (const Argument& input : call.inputs) {
    const Term count = input.view.shape[axis];
    builder.assign(call.output.part(axis, first, count), input.tensor());
    first += count;
  }
}

}  // namespace gpud::core::server
