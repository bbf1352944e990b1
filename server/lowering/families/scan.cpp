// A row of several chunks takes their totals first, and then the running sums of those, which carry
// each chunk on from the ones before it. No sum has many terms, so the error stays small.
// Running products are made in the same way.

#include "kernels/tasks/layouts.hpp"
#include "server/graph/reach.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// The longest chunk where threads share it, and where each has its own.
constexpr int64_t shared_chunk = 2048;
constexpr int64_t solitary_chunk = 256;

/// Loads x as `dtype`, and widens it to that one's accumulator.
Elementwise terms_of(const Operand& x, DType dtype) {
  Elementwise terms;
  Expression::Written written;
  Expression(x).to(dtype).to(accumulator_of(dtype)).write(terms, x.shape(), written);
  return terms;
}

/// Of all chunks but the last, which nothing follows.
Operand totals_of(Builder& builder, Op op, const Operand& x, DType dtype, int64_t chunk) {
  const DType accumulator = accumulator_of(dtype);
  const Operand chunks = x.split(x.rank() - 1, (x.shape().back() - 1) / chunk, chunk);
  const Operand totals = builder.temporary(accumulator, chunks.shape().without_last(1));
  builder.add(
      {.kind = Reduce{.op = op, .dtype = accumulator, .keeps_negative_zero = op == Op::sum},
       .before = terms_of(chunks, dtype),
       .after = Elementwise::storing_result(totals.expanded(x.rank(), chunk), accumulator)});
  return totals;
}

/// Along the last axis, in the accumulator of `dtype`.
Operand running_sums(Builder& builder, Op op, const Operand& x, DType dtype) {
  const DType accumulator = accumulator_of(dtype);
  const int64_t chunk = std::min(last_axis_is_innermost(x.view) ? shared_chunk : solitary_chunk,
                                 longest_dense_run(builder.limits()));
  if (!reaches_along_last(x.view, chunk, builder.limits()))
    return running_sums(builder, op, builder.store(x), dtype);

  const bool has_carries = x.shape().back() > chunk;
  Node node{.kind = Scan{op, accumulator, chunk, has_carries}, .before = terms_of(x, dtype)};
  if (has_carries)
    node.own = {running_sums(builder, op, totals_of(builder, op, x, dtype, chunk), accumulator)};
  const Operand sums = builder.temporary(accumulator, x.shape());
  node.after = Elementwise::storing_result(sums, accumulator);
  builder.add(std::move(node));
  return sums;
}

}  // namespace

void lower_scan(Builder& builder, const Call& call) {
  const size_t axis = call.attributes->sole_axis(call.output.rank());
  const Operand x = call.tensor(0).with_axis_last(axis);
  const Operand output = call.output.with_axis_last(axis);
  const size_t last = x.rank() - 1;
  const int64_t initial = call.attributes->flag(AttributeKey::include_initial) ? 1 : 0;
  const Op op = call.op == Op::cumulative_sum ? Op::sum : Op::prod;
  builder.assign(output.part(last, 0, initial), Expression(op == Op::prod, output.dtype()));
  if (x.view.empty()) return;
  builder.assign(output.part(last, initial, x.shape().back()),
                 running_sums(builder, op, x, call.operand_dtype));
}

}  // namespace gpud::core::server
