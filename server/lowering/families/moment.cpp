#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {

void lower_moment(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const Folds folds(builder, call.accumulator(), call.attributes->reduced_axes(x.rank()));
  if (call.op == Op::mean) {
    builder.assign(output_with_kept_axes(call), folds.average(x));
    return;
  }
  const Expression deviation = folds.deviation(x);
  builder.assign(
      output_with_kept_axes(call),
      folds.average(deviation * deviation, call.attributes->real(AttributeKey::correction, 0)));
}

}  // namespace gpud::core::server
