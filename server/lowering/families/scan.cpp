// Brent and Kung's prefix sum: totals of ever longer runs, which are then handed down to the
// elements between them. It adds twice as often as a loop would, and its error grows as log n.

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void lower_scan(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t axis = call.attributes->sole_axis(x.rank());
  const Term length = x.shape()[axis];
  const int64_t initial = call.attributes->flag(AttributeKey::include_initial) ? 1 : 0;
  builder.zero(call.output.part(axis, 0, initial));

  const Operand sums = builder.store(value_of(call, 0, call.operand_dtype).to(call.accumulator()));
  const auto add_earlier = [&](int64_t first, int64_t distance) {
    if (first >= length) return;
    const Term count = divide_up(length - first, 2 * distance);
    const Operand targets = sums.part(axis, first, count, 2 * distance);
    builder.assign(targets, sums.part(axis, first - distance, count, 2 * distance) + targets);
  };
  int64_t distance = 1;
  for (; 2 * distance <= length; distance *= 2) add_earlier(2 * distance - 1, distance);
  for (; distance > 0; distance /= 2) add_earlier(3 * distance - 1, distance);
  builder.assign(call.output.part(axis, initial, length), sums);
}

}  // namespace gpud::core::server
