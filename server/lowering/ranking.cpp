// Top-k as a bitonic network. Each row is dealt into lists of k, rounded up to a power of two, and
// the lists are sorted. Then pairs of them are merged, keeping the better half, until one is left.
// A stage is element-wise, because an element's partner is the same element of a reversed view.

#include <bit>
#include <cmath>
#include <utility>

#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// Values, and the positions that they came from.
struct Entries {
  Operand values, positions;

  template <class Change>
  Entries viewed(const Change& change) const {
    return {change(values), change(positions)};
  }
};

/// Whether `a` ranks ahead of `b`.
Expression is_ahead(const Entries& a, const Entries& b, bool largest) {
  const auto exceeds = [](const Expression& high, const Expression& low) {
    Expression greater(Op::greater, {high, low});
    if (info(high.dtype()).category != Category::floating) return greater;
    return Expression(Op::logical_or,
                      {greater, {Op::greater, {{Op::isnan, {high}}, {Op::isnan, {low}}}}});
  };
  const Expression forward = exceeds(a.values, b.values).to(DType::i32);
  const Expression backward = exceeds(b.values, a.values).to(DType::i32);
  const Expression lead = largest ? forward - backward : backward - forward;
  const Expression earlier(Op::less, {a.positions, b.positions});
  return {Op::greater, {lead + earlier, lead.like(false)}};
}

class Network {
 public:
  /// `entries` is contiguous, and its axes are [row, place in a list, list].
  Network(Planner& planner, const Entries& entries, bool largest)
      : planner_(planner),
        current_(entries),
        spare_(entries.viewed(
            [&](const Operand& x) { return planner.temporary(x.dtype(), x.shape()); })),
        largest_(largest) {}

  /// Leaves one list.
  const Entries& run() {
    const int64_t length = current_.values.shape()[1];
    for (int64_t run = 1; run < length; run *= 2) {
      exchange(run, true);
      settle(run);
    }
    while (current_.values.shape()[2] > 1) {
      keep_better_halves();
      settle(length);
    }
    return current_;
  }

 private:
  /// Sorts runs of `length` that rise and then fall, or the reverse.
  void settle(int64_t length) {
    for (int64_t distance = length / 2; distance > 0; distance /= 2) exchange(distance, false);
  }

  /// Orders each pair of places in neighbouring runs of `length`.
  void exchange(int64_t length, bool mirrored) {
    const Dims& shape = current_.values.shape();
    const Dims paired{shape[0], shape[1] / length / 2, 2, length, shape[2]};
    const Entries own = current_.viewed([&](const Operand& x) { return laid_out(x, paired); });
    const Entries other = own.viewed(
        [&](const Operand& x) { return mirrored ? x.reversed(2).reversed(3) : x.reversed(2); });
    const Expression is_second = Expression::counter({2, 1, 1}, {1, 0, 0});
    choose({Op::not_equal, {is_ahead(own, other, largest_), is_second}}, own, other, shape);
  }

  void keep_better_halves() {
    const int64_t half = current_.values.shape()[2] / 2;
    const Entries own = current_.viewed([&](const Operand& x) { return x.part(2, 0, half); });
    const Entries other =
        current_.viewed([&](const Operand& x) { return x.part(2, half, half).reversed(1); });
    choose(is_ahead(own, other, largest_), own, other, own.values.shape());
  }

  void choose(const Expression& keeps, const Entries& own, const Entries& other, Dims shape) {
    const Entries next =
        spare_.viewed([&](const Operand& x) { return laid_out(x, own.values.shape()); });
    planner_.later([=, &planner = planner_] {
      const Operand kept = planner.store(keeps.to(DType::boolean));
      planner.assign(next.values, where(kept, own.values, other.values));
      planner.assign(next.positions, where(kept, own.positions, other.positions));
    });
    spare_ =
        std::exchange(current_, next.viewed([&](const Operand& x) { return laid_out(x, shape); }));
  }

  /// The start of a temporary's memory, as another contiguous tensor.
  static Operand laid_out(const Operand& memory, const Dims& shape) {
    Operand result = memory.with(contiguous_view(memory.dtype(), shape));
    result.view.offset = memory.view.offset;
    return result;
  }

  Planner& planner_;
  Entries current_, spare_;
  bool largest_;
};

}  // namespace

void plan_ranking(Planner& planner, const Call& call) {
  const size_t axis = call.attributes.axis(call.output.rank(), -1);
  const bool largest = call.attributes.flag(AttributeKey::largest, true);
  const Operand x = call.tensor(0).with_axis_last(axis);
  const Operand output = call.output.with_axis_last(axis);
  const size_t last = x.rank() - 1;
  const int64_t k = output.shape()[last];
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(k));
  Dims shape = x.shape();
  shape[last] = static_cast<int64_t>(std::bit_ceil<uint64_t>(shape[last]));

  // The padding has the worst value, and loses ties by its positions.
  const bool pads_with_nan = !largest && info(x.dtype()).category == Category::floating;
  const Entries padded{planner.temporary(x.dtype(), shape), planner.temporary(DType::i32, shape)};
  pad_into(planner, padded.values, x, Dims::filled(x.rank(), 0),
           pads_with_nan ? Expression(std::nan(""), x.dtype()) : extreme_of(x.dtype(), !largest));
  planner.assign(padded.positions, Expression::counter({shape[last]}, {1}));

  const Dims lists{element_count(shape.without_last(1)), length, shape[last] / length};
  Network network(planner,
                  padded.viewed([&](const Operand& all) { return planner.reshaped(all, lists); }),
                  largest);
  shape[last] = length;
  const Entries best = network.run().viewed(
      [&](const Operand& list) { return planner.reshaped(list, shape).part(last, 0, k); });
  if (call.op == Op::topk) {
    planner.assign(output, best.values);
  } else {
    assign_positions(planner, output, best.positions);
  }
}

}  // namespace gpud::core::server
