// Brent and Kung's prefix sum: totals of ever longer runs, which are then handed down to the
// elements between them. It adds twice as often as a loop would, and its error grows as log n.

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void plan_scan(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  const size_t axis = call.attributes.sole_axis(x.rank());
  const int64_t length = x.shape()[axis];
  const int64_t initial = call.output.shape()[axis] - length;
  planner.assign(call.output.part(axis, 0, initial), {false, call.output.dtype()});

  const Operand sums =
      planner.store(call.value(0, call.signature.operand_dtype).to(call.accumulator()));
  const auto add_earlier = [&](int64_t first, int64_t distance) {
    if (first >= length) return;
    const int64_t count = divide_up(length - first, 2 * distance);
    const Operand targets = sums.part(axis, first, count, 2 * distance);
    planner.assign(targets, sums.part(axis, first - distance, count, 2 * distance) + targets);
  };
  int64_t distance = 1;
  for (; 2 * distance <= length; distance *= 2) add_earlier(2 * distance - 1, distance);
  for (; distance > 0; distance /= 2) add_earlier(3 * distance - 1, distance);
  planner.assign(call.output.part(axis, initial, length), sums);
}

}  // namespace gpud::core::server
