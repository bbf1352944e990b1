#include "protocol/ops/families/rotary.hpp"

#include <bit>
#include <cmath>

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

Expression frequencies_of(Builder& builder, const Call& call, Term pairs) {
  if (call.inputs.size() > 2) return value_of(call, 2, call.accumulator());
  // A device's pow is a few bits off, which a large position would multiply.
  const double base = call.attributes->real(AttributeKey::base, 10000);
  const int64_t count = pairs.pinned();
  return builder.table(call.accumulator(), count, {std::bit_cast<int64_t>(base)}, [=](int64_t i) {
    return std::pow(base, -static_cast<double>(i) / static_cast<double>(count));
  });
}

}  // namespace

// Each element is itself times a cosine, plus or minus its partner times a sine. The last axis
// becomes [runs of rotary_dim, 2, pairs], and only the first run turns.
void lower_rotary(Builder& builder, const Call& call) {
  const DType dtype = call.accumulator();
  const Operand x = call.tensor(0);
  const size_t last = x.rank() - 1;
  const Term width = x.shape()[last];
  const Term turned = families::Rotary::turned(call.given());
  const bool has_axes_for_runs = x.rank() + 2 <= max_rank;
  const Term runs = turned == 0 ? 0 : has_axes_for_runs ? width / turned : 1;
  const Term covered = runs * turned;
  builder.assign(call.output.part(last, covered, width - covered),
                 x.part(last, covered, width - covered));
  if (runs == 0) return;

  const Term pairs = turned / 2;
  const Operand positions = call.tensor(1);
  const Expression angles = Expression(positions.expanded(positions.rank())).to(dtype) *
                            frequencies_of(builder, call, pairs);
  Operand cosines = builder.temporary(dtype, angles.shape());
  Operand sines = builder.temporary(dtype, angles.shape());
  builder.assign_together({{cosines, {Op::cos, {angles}}}, {sines, {Op::sin, {angles}}}});

  const bool interleaved = call.attributes->flag(AttributeKey::interleaved);
  const size_t member_axis = runs > 1 ? last + 1 : last;
  const auto in_pairs = [&](Operand rows) {
    rows = runs > 1 ? rows.split(last, runs, turned) : rows;
    return interleaved ? rows.split(member_axis, pairs, 2).turned()
                       : rows.split(member_axis, 2, pairs);
  };
  for (Operand* table : {&cosines, &sines}) {
    for (size_t added = last; added <= member_axis; ++added)
      *table = table->expanded(table->rank() - 1);
  }
  const Expression own = Expression(in_pairs(x)).to(dtype);
  const Expression across = Expression(in_pairs(x).reversed(member_axis)).to(dtype) * sines;
  const Expression is_second = Expression::counter({2, 1}, {1, 0});
  Expression result = own * cosines + where(is_second, across, {Op::negative, {across}});
  if (runs > 1) result = where(Expression::counter({runs, 1, 1}, {1, 0, 0}), own, result);
  builder.assign(in_pairs(call.output), result);
}

}  // namespace gpud::core::server
