#include "protocol/ops/families/pool.hpp"

#include "server/lowering/image_windows.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {

void lower_pool(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const auto windows = families::Pool::windows(call.given());
  const Operand output = as_images(call.output, windows).expanded(4).expanded(4);
  const AxisSet within{AxisSet::only(4).bits | AxisSet::only(5).bits};
  if (call.op == Op::max_pool1d || call.op == Op::max_pool2d) {
    reduce_into(builder, Op::max, output,
                windows_of(builder, x, windows, extreme_of(x.dtype(), false)), within);
    return;
  }
  const Expression sums = reduce(builder, Op::sum, call.accumulator(),
                                 windows_of(builder, x, windows, {false, x.dtype()}), within);
  builder.assign(output, sums / sums.like_integer(element_count(windows.size)));
}

}  // namespace gpud::core::server
