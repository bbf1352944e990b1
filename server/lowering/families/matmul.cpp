#include "server/lowering/lowerings.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {

void lower_matmul(Builder& builder, const Call& call) {
  multiply(builder, call.output, call.tensor(0), call.tensor(1), call.operand_dtype,
           call.attributes->flag(AttributeKey::fast));
}

}  // namespace gpud::core::server
