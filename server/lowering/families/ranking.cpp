// Top-k as a bitonic network. Each row is dealt into lists of k, rounded up to a power of two, and
// the lists are sorted. Then pairs of them are merged, keeping the better half, until one is left.
// A stage is element-wise, because an element's partner is the same element of a reversed view.
//
// Each stage stores values and positions together, and topk and argtopk have the same stages. So a
// graph that asks for both makes one pass.

#include <bit>
#include <cmath>

#include "server/lowering/lowerings.hpp"
#include "server/lowering/padding.hpp"
#include "server/lowering/picks.hpp"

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
  /// The axes of `entries` are [row, place in a list, list].
  Network(Builder& builder, const Entries& entries, bool largest)
      : builder_(builder), current_(entries), largest_(largest) {}

  /// Leaves one list.
  const Entries& run() {
    const int64_t length = current_.values.shape()[1].pinned();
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
    const Extents shape = current_.values.shape();
    const Extents paired{shape[0], shape[1] / length / 2, 2, length, shape[2]};
    const Entries own = reshaped(current_, paired);
    const Entries other = own.viewed(
        [&](const Operand& x) { return mirrored ? x.reversed(2).reversed(3) : x.reversed(2); });
    const Expression is_second = Expression::counter({2, 1, 1}, {1, 0, 0});
    choose({Op::not_equal, {is_ahead(own, other, largest_), is_second}}, own, other);
    current_ = reshaped(current_, shape);
  }

  void keep_better_halves() {
    const Term half = current_.values.shape()[2] / 2;
    const Entries own = current_.viewed([&](const Operand& x) { return x.part(2, 0, half); });
    const Entries other =
        current_.viewed([&](const Operand& x) { return x.part(2, half, half).reversed(1); });
    choose(is_ahead(own, other, largest_), own, other);
  }

  void choose(const Expression& keeps, const Entries& own, const Entries& other) {
    current_ =
        own.viewed([&](const Operand& x) { return builder_.temporary(x.dtype(), x.shape()); });
    builder_.assign_together({{current_.values, where(keeps, own.values, other.values)},
                              {current_.positions, where(keeps, own.positions, other.positions)}});
  }

  Entries reshaped(const Entries& entries, const Extents& shape) {
    return entries.viewed([&](const Operand& x) { return builder_.reshaped(x, shape); });
  }

  Builder& builder_;
  Entries current_;
  bool largest_;
};

int64_t power_of_two_for(Term count) {
  const auto round = [](const Term::Values& of) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::clamp(of[0], int64_t{1}, size_limit)));
  };
  return Term::of(round, count).pinned();
}

/// Rows of a power of two. The padding has the worst value, and loses ties by its positions.
Entries padded_entries(Builder& builder, const Operand& x, bool largest) {
  const Extents shape = x.shape().with_last({power_of_two_for(x.shape().back())});
  const bool pads_with_nan = !largest && info(x.dtype()).category == Category::floating;
  const Operand values = builder.temporary(x.dtype(), shape);
  pad_into(builder, values, x, Dims::filled(x.rank(), 0),
           pads_with_nan ? Expression(std::nan(""), x.dtype()) : extreme_of(x.dtype(), !largest));
  return {values, builder.store(Expression::counter({shape.back()}, {1})).broadcast(shape)};
}

}  // namespace

void lower_ranking(Builder& builder, const Call& call) {
  const size_t axis = call.attributes->axis(call.output.rank(), -1);
  const bool largest = call.attributes->flag(AttributeKey::largest, true);
  const Operand output = call.output.with_axis_last(axis);
  const Term k = output.shape().back();
  const int64_t length = power_of_two_for(k);

  const Entries padded = padded_entries(builder, call.tensor(0).with_axis_last(axis), largest);
  const Extents shape = padded.values.shape();
  const Extents lists{element_count(shape.without_last(1)), length, shape.back() / length};
  Network network(builder,
                  padded.viewed([&](const Operand& all) { return builder.reshaped(all, lists); }),
                  largest);
  const Entries best = network.run().viewed([&](const Operand& list) {
    return builder.reshaped(list, shape.with_last({length})).part(shape.size() - 1, 0, k);
  });
  if (call.op == Op::topk) {
    builder.assign(output, best.values);
  } else {
    assign_positions(builder, output, best.positions);
  }
}

}  // namespace gpud::core::server
