#include "server/lowering/lowerings.hpp"
#include "server/lowering/products.hpp"

namespace gpud::core::server {

void lower_matmul(Builder& builder, const Call& call) {
  const DType dtype = call.operand_dtype;
  if (dtype != DType::u32 && dtype != DType::u64) {
    multiply(builder, call.output, call.tensor(0), call.tensor(1), dtype,
             call.attributes->flag(AttributeKey::fast));
    return;
  }
  // Signed sums and products wrap to the same bits.
  const DType twin = signed_of_size(size_of(dtype));
  const Operand sums = builder.temporary(twin, call.output.shape());
  multiply(builder, sums, builder.copy_of(call.tensor(0), twin),
           builder.copy_of(call.tensor(1), twin), twin, false);
  builder.assign(call.output, Expression(sums).to(dtype));
}

}  // namespace gpud::core::server
