#include <cfloat>

#include "kernels/tasks/axes.hpp"
#include "server/lowering/folds.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// A row that does not fit in registers is taken in chunks of up to so many values.
constexpr int64_t longest_chunk = 4096;

/// For each row, its greatest value and the sum of exp(value - peak).
struct Levels {
  Operand peaks;
  Operand totals;

  Levels(Builder& builder, const Extents& shape)
      : Levels(builder.temporary(DType::f32, shape), builder.temporary(DType::f32, shape)) {}
  Levels(const Operand& of_peaks, const Operand& of_totals) : peaks(of_peaks), totals(of_totals) {}

  /// Of some chunks, each as a row.
  Levels of_chunks(Term first, Term count) const {
    const size_t last = peaks.rank() - 1;
    return {peaks.part(last, first, count).expanded(last + 1),
            totals.part(last, first, count).expanded(last + 1)};
  }

  /// In one pass over the `rows`. Each value counts as many times as its weight.
  void find(Builder& builder, const Operand& rows, const Expression& weights) const {
    const Operand each_peak = peaks.broadcast(rows.shape());
    const Folds folds(builder, DType::f32, AxisSet::only(rows.rank() - 1), each_peak, {&rows, 1});
    // A finite peak gives a chunk of −∞ a total of zero.
    const Expression peak(Op::maximum, {folds.of(Op::max, rows), {-double{FLT_MAX}, DType::f32}});
    const Expression term = Expression(Op::exp, {Expression(rows).to(DType::f32) - peak}) * weights;
    builder.assign_together(
        {{each_peak, peak}, {totals.broadcast(rows.shape()), folds.of(Op::sum, term)}});
  }
};

bool has_long_rows(const Call& call, const Limits& limits) {
  const Operand x = call.tensor(0);
  return limits.max_row > 0 && x.rank() > 0 && x.rank() < max_rank &&
         call.accumulator() == DType::f32 &&
         call.attributes->normalised_axes(x.rank()).bits == AxisSet::only(x.rank() - 1).bits &&
         x.shape().back() > limits.max_row && last_axis_is_innermost(x.view);
}

/// Chunks give every core work, however few the rows are, and the rows are read only twice.
void lower_in_chunks(Builder& builder, const Call& call) {
  const Operand x = call.tensor(0);
  const size_t last = x.rank() - 1;
  const int64_t length = std::min(longest_chunk, builder.limits().max_row);
  const Term whole = x.shape()[last] / length;
  const Term rest = x.shape()[last] % length;
  const Expression once(1.0, DType::f32);

  const Levels chunks(builder, x.shape().with_last({rest > 0 ? whole + 1 : whole}));
  chunks.of_chunks(0, whole).find(builder, x.split(last, whole, length), once);
  if (rest > 0)
    chunks.of_chunks(whole, 1).find(builder, x.part(last, whole * length, rest).expanded(last),
                                    once);
  const Levels rows(builder, x.shape().with_last({1}));
  rows.find(builder, chunks.peaks, chunks.totals);

  const Expression shifted = Expression(x).to(DType::f32) - rows.peaks;
  builder.assign(call.output, call.op == Op::softmax
                                  ? Expression(Op::exp, {shifted}) / rows.totals
                                  : shifted - Expression(Op::log, {rows.totals}));
}

}  // namespace

void lower_softmax(Builder& builder, const Call& call) {
  if (has_long_rows(call, builder.limits())) return lower_in_chunks(builder, call);
  const Folds folds(builder, call);
  const Expression shifted =
      value_of(call, 0, call.accumulator()) - folds.of(Op::max, call.tensor(0));
  const Expression weights = folds.kept({Op::exp, {shifted}});
  const Expression total = folds.of(Op::sum, weights);
  builder.assign(call.output, call.op == Op::softmax ? weights * folds.kept(total.like(1.0) / total)
                                                     : shifted - folds.kept({Op::log, {total}}));
}

}  // namespace gpud::core::server
