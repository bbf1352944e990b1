#include "server/lowering/lowerings.hpp"
#include "server/lowering/quantized_products.hpp"

namespace gpud::core::server {

void lower_quantized_matmul(Builder& builder, const Call& call) {
  const bool is_vector = call.tensor(0).rank() == 1;
  const Operand output = is_vector ? call.output.expanded(call.output.rank() - 1) : call.output;
  multiply_quantized(builder, output, call.tensor(0), call.tensor(1),
                     call.attributes->flag(AttributeKey::fast));
}

}  // namespace gpud::core::server
