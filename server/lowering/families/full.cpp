#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_full(Builder& builder, const Call& call) {
  builder.assign(call.output, value_of(call, 0, call.output.dtype()));
}

}  // namespace gpud::core::server
