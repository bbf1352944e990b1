#include <cmath>

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {

void plan_rotary(Planner& planner, const Call& call) {
  const DType dtype = call.accumulator();
  const Operand& x = call.tensor(0);
  const size_t last = x.rank() - 1;
  const int64_t turned = call.attributes.integer(AttributeKey::rotary_dim, x.shape()[last]);
  const int64_t half = turned / 2;

  // A device's pow is a few bits off, which a large position would multiply.
  const double base = call.attributes.real(AttributeKey::base, 10000);
  const auto frequency = [=](int64_t i) {
    return std::pow(base, -static_cast<double>(i) / static_cast<double>(half));
  };
  const Expression frequencies =
      call.inputs.size() > 2 ? call.value(2, dtype) : planner.table(dtype, half, frequency);
  const Operand& positions = call.tensor(1);
  const Expression angles =
      Expression(positions.expanded(positions.rank())).to(dtype) * frequencies;
  const Operand cosines = planner.store({Op::cos, {angles}});
  const Operand sines = planner.store({Op::sin, {angles}});

  const bool interleaved = call.attributes.flag(AttributeKey::interleaved);
  const auto member = [&](const Operand& pairs, int64_t which) {
    return interleaved ? pairs.part(last, which, half, 2) : pairs.part(last, which * half, half);
  };
  const Expression a = Expression(member(x, 0)).to(dtype);
  const Expression b = Expression(member(x, 1)).to(dtype);
  planner.assign(member(call.output, 0), a * cosines - b * sines);
  planner.assign(member(call.output, 1), a * sines + b * cosines);

  const int64_t rest = x.shape()[last] - turned;
  planner.assign(call.output.part(last, turned, rest), x.part(last, turned, rest));
}

}  // namespace gpud::core::server
