#include "server/lowering/decoding.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_dequantize(Builder& builder, const Call& call) {
  const Operand blocks = call.tensor(0);
  decode(builder, call.output, blocks.rank() == 0 ? blocks.expanded(0) : blocks);
}

}  // namespace gpud::core::server
