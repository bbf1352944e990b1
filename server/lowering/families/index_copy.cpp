#include "server/lowering/indices.hpp"
#include "server/lowering/lowerings.hpp"
#include "server/lowering/picks.hpp"
#include "server/lowering/sorted_runs.hpp"

namespace gpud::core::server {
namespace {

/// Whether it is quicker to compare each index with every other than to sort them.
bool are_few(const Operand& indices, const Operand& terms) {
  const Term count = indices.shape()[0];
  return count <= most_paired && count * element_count(terms.shape()) <= int64_t{1} << 24 &&
         terms.rank() < max_rank;
}

/// Each index gets the sum of the terms of all that equal it, so those store the same bits.
void add_by_comparing(Builder& builder, const Operand& totals, size_t axis, const Operand& indices,
                      const Operand& terms) {
  const size_t last = terms.rank();
  Operand own = indices;
  while (own.rank() + axis <= last) own = own.expanded(1);
  const Expression is_equal(Op::equal, {own, indices});
  const Expression term = Expression(terms.with_axis_last(axis).expanded(axis)).to(totals.dtype());
  const Operand matching = builder.store(where(is_equal, term, term.like(-0.0)));
  const Operand sums = builder.temporary(totals.dtype(), terms.shape());
  builder.add({.kind = Reduce{.op = Op::sum, .dtype = sums.dtype(), .keeps_negative_zero = true},
               .before = Elementwise::loading(matching),
               .after = Elementwise::storing_result(sums.expanded(last, indices.shape()[0]),
                                                    sums.dtype())});
  add_at(builder, totals, axis, indices, sums);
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
    } else if (are_few(indices, terms)) {
      add_by_comparing(builder, totals, axis, indices, terms);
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
