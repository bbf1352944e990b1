#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/sorting.hpp"

namespace gpud::core::server {
namespace {

/// Threads that added to one place would do so in an order that timing decides. So the terms are
/// sorted by index, and each run of equal ones is summed in rounds that reach twice as far.
void add_in_sorted_runs(Builder& builder, const Operand& totals, size_t axis,
                        const Operand& indices, const Operand& terms) {
  const int64_t count = indices.shape()[0].pinned();
  const auto [sorted, positions] = first_in_order(builder, indices, count, Order::ascending);
  const Operand words = positions.in_parts(DType::i32, 0);
  const Operand taken = builder.temporary(terms.dtype(), terms.shape());
  take_into(builder, taken, terms, axis, words.with(remove_axis(words.part(0, 0, 1).view, 0)));
  const auto is_same = [&sorted = sorted, count](int64_t apart, size_t more_axes) {
    const auto from = [&](int64_t first) {
      Operand run = sorted.part(0, first, count - apart);
      while (run.rank() <= more_axes) run = run.expanded(1);
      return run;
    };
    return Expression(Op::equal, {from(0), from(apart)});
  };

  Operand sums = builder.copy_of(taken, totals.dtype());
  for (int64_t apart = 1; apart < count; apart *= 2) {
    const Expression own = sums.part(axis, apart, count - apart);
    const Operand next = builder.temporary(sums.dtype(), sums.shape());
    builder.assign(next.part(axis, 0, apart), sums.part(axis, 0, apart));
    builder.assign(next.part(axis, apart, count - apart),
                   where(is_same(apart, sums.rank() - 1 - axis),
                         own + sums.part(axis, 0, count - apart), own));
    sums = next;
  }

  const Expression index = sorted;
  const Operand targets = builder.store(index);
  builder.assign(targets.part(0, 0, count - 1),
                 where(is_same(1, 0), index.like_integer(-1), sorted.part(0, 0, count - 1)));
  const Operand earlier = builder.temporary(sums.dtype(), sums.shape());
  take_into(builder, earlier, totals, axis, builder.store(clipped(index, totals.shape()[axis])));
  scatter(builder, totals, axis, targets, builder.store(Expression(earlier) + sums));
}

void lower_index_add(Builder& builder, const Call& call, size_t axis) {
  const Operand x = call.tensor(0);
  const Operand terms = call.tensor(2);
  const Operand indices = indices_with_repeats(builder, call, x.shape()[axis]);
  const bool is_narrow = call.accumulator() != x.dtype();
  const Operand totals = is_narrow ? builder.temporary(call.accumulator(), x.shape()) : call.output;
  if (!x.coincides_with(totals)) builder.assign(totals, x);
  if (!x.view.empty() && !terms.view.empty()) {
    if (builder.limits().picks_in_order) {
      scatter(builder, totals, axis, indices,
              is_narrow ? builder.copy_of(terms, totals.dtype()) : terms,
              {.is_in_order = true, .adds = true});
    } else {
      add_in_sorted_runs(builder, totals, axis, indices, terms);
    }
  }
  if (is_narrow) builder.assign(call.output, totals);
}

}  // namespace

void lower_index_copy(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t axis = call.attributes->axis(x.rank(), 0);
  if (call.op == Op::index_add) return lower_index_add(builder, call, axis);
  // One thread writes short slices in less time than all would take to find equal indices.
  constexpr int64_t short_slice = 32;
  const Operand source = call.tensor(2);
  const bool is_in_order = builder.limits().picks_in_order &&
                           element_count(source.shape()) <= source.shape()[axis] * short_slice;
  const Operand indices =
      (is_in_order ? indices_with_repeats : indices_for_scatter)(builder, call, x.shape()[axis]);
  if (!x.coincides_with(call.output)) builder.assign(call.output, x);
  scatter(builder, call.output, axis, indices, source, {.is_in_order = is_in_order});
}

}  // namespace gpud::core::server
