// Resizing by gathers, whose indices and weights the host works out. Both sides go at once where a
// pixel is made of few old ones, and otherwise one after the other.

#include "server/graph/reach.hpp"
#include "server/lowering/filters.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/reducing.hpp"

namespace gpud::core::server {
namespace {

/// A pixel with no weight is not part of the result, even if it is infinite.
template <class Value, class Weight>
Expression weighted_sum(int64_t taps, const Value& value_of, const Weight& weight_of) {
  std::optional<Expression> total;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const Expression weight = weight_of(tap);
    const Expression term = where(weight, value_of(tap).to(weight.dtype()) * weight, weight);
    total = total ? *total + term : term;
  }
  return total.value();
}

/// The tables of one side.
class Side {
 public:
  Side(Builder& builder, const Call& call, size_t given_axis)
      : axis(given_axis), is_last_(axis + 1 == call.output.rank()) {
    const int64_t from = call.tensor(0).shape()[axis].pinned();
    const int64_t to = call.output.shape()[axis].pinned();
    if (call.op == Op::upsample_nearest2d) {
      starts = builder.table(DType::i32, to, {from}, [=](int64_t at) { return at * from / to; });
      return;
    }
    const Filter filter(call, from, to);
    taps = filter.taps();
    starts = builder.table(DType::i32, to, filter.recipe(),
                           [&](int64_t at) { return filter.start_of(at); });
    std::vector<double> of_pixel;
    const auto weight = [&](int64_t at) {
      if (at % taps == 0) of_pixel = filter.weights_of(at / taps);
      return of_pixel[at % taps];
    };
    weights =
        builder.table(call.accumulator(), to * taps, filter.recipe(), weight).split(0, to, taps);
  }

  /// A vector of this side, with so many more axes than it needs to broadcast to an image.
  Operand spread(Operand vector, size_t more) const {
    for (size_t added = is_last_ ? 1 : 0; added <= more; ++added) vector = vector.expanded(1);
    return vector;
  }

  /// For a pick: the sum of each `value(tap)` times its weight.
  template <class Value>
  Expression blend(const Value& value) const {
    if (!weights) return value(0);
    return weighted_sum(taps, value, [&](int64_t tap) { return spread(weights->at(1, tap), 1); });
  }

  size_t axis;
  int64_t taps = 1;
  Operand starts;
  std::optional<Operand> weights;  // [pixels, taps]

 private:
  bool is_last_;
};

bool can_pick(int64_t loads, const Limits& limits) {
  return loads == 1 || (loads <= Filter::taps_at_once && limits.max_operands == max_task_operands);
}

void resize_both(Builder& builder, const Operand& output, const Operand& x, const Side& down,
                 const Side& across) {
  const Term width = x.shape().back();
  const Term pixels = x.shape()[down.axis] * width;
  const Operand planes = builder.reshaped(x, x.shape().with_last({1, pixels})).expanded(down.axis);
  const Expression rows = down.spread(down.starts, 0);
  const Operand places = builder.store(rows * rows.like_integer(width) + across.starts);
  const Term choices = pixels - (down.taps - 1) * width - (across.taps - 1);
  const auto blend_row = [&](int64_t row) {
    return across.blend([&](int64_t column) -> Expression {
      return planes.part(x.rank(), row * width + column, choices);
    });
  };
  gather(builder, output, down.blend(blend_row), places);
}

void resize_side(Builder& builder, const Operand& output, const Operand& x, const Side& side) {
  const Term choices = x.shape()[side.axis] - (side.taps - 1);
  const Operand lines = x.with_axis_last(side.axis).expanded(side.axis);
  if (can_pick(side.taps, builder.limits())) {
    const auto pixel = [&](int64_t tap) -> Expression {
      return lines.part(x.rank(), tap, choices);
    };
    gather(builder, output, side.blend(pixel), side.spread(side.starts, 0));
    return;
  }
  // Each few taps are blended by themselves, and those sums lie along a first axis.
  const int64_t few =
      side.taps % Filter::taps_at_once == 0 && can_pick(Filter::taps_at_once, builder.limits())
          ? Filter::taps_at_once
          : 1;
  const int64_t groups = side.taps / few;
  const Operand weights = side.weights.value().turned();
  const Operand sums = builder.temporary(weights.dtype(), output.expanded(0, groups).shape());
  const auto pixel = [&](int64_t tap) -> Expression {
    Operand sources = lines.part(x.rank(), tap, choices).expanded(0, groups);
    sources.view.strides[0] = few * sources.view.strides.back();
    return sources;
  };
  const auto weight = [&](int64_t tap) {
    Operand spread = weights.part(0, tap, groups, few);
    for (size_t axis = side.axis; axis < x.rank(); ++axis) spread = spread.expanded(2);
    while (spread.rank() <= sums.rank()) spread = spread.expanded(1);
    return spread;
  };
  gather(builder, sums, weighted_sum(few, pixel, weight), side.spread(side.starts, 0));
  reduce_into(builder, Op::sum, output.expanded(0), sums, AxisSet::only(0));
}

}  // namespace

void lower_resize(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const Extents& target = call.output.shape();
  Side first(builder, call, x.rank() - 2);
  Side second(builder, call, x.rank() - 1);
  const Term pixels = x.shape()[first.axis] * x.shape()[second.axis];
  if (can_pick(first.taps * second.taps, builder.limits()) && pixels <= max_counted_extent)
    return resize_both(builder, call.output, x, first, second);

  // Whole rows are the quicker to gather, so a height that shrinks goes first. Otherwise the side
  // that grows less does. Either way, the image in between is no larger than both ends.
  if (target[first.axis] > x.shape()[first.axis] &&
      target[first.axis] * x.shape()[second.axis] > x.shape()[first.axis] * target[second.axis])
    std::swap(first, second);
  const Operand between = builder.temporary(first.weights ? call.accumulator() : x.dtype(),
                                            x.shape().with(first.axis, target[first.axis]));
  resize_side(builder, between, x, first);
  resize_side(builder, call.output, between, second);
}

}  // namespace gpud::core::server
