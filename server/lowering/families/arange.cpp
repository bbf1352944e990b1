#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_arange(Builder& builder, const Call& call) {
  const DType dtype = call.accumulator();
  const Expression index = Expression::counter(call.output.shape(), {1}).to(dtype);
  builder.assign(call.output, value_of(call, 0, dtype) + index * value_of(call, 2, dtype));
}

}  // namespace gpud::core::server
