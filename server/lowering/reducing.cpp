// A Reduce folds one axis of bounded length, so anything more goes through partial results. Folding
// in stages also spreads a few long sums over the device, and keeps their error small.

#include "server/lowering/reducing.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/graph/reach.hpp"

namespace gpud::core::server {
namespace {

/// The longest fold where threads share an output, and where each has its own.
constexpr int64_t shared_fold_length = 8192;
constexpr int64_t solitary_fold_length = 256;

/// Up to this length, a GPU's one group folds a row in less time than a second stage would take.
constexpr int64_t longest_single_stage = 65536;

/// So few values are combined one by one in a map, which can be fused with its neighbours.
constexpr int64_t most_mapped_values = 8;

Layout without_last_axis(const Layout& view) {
  return remove_axis(view, view.rank() - 1);
}

class StagedReduction {
 public:
  StagedReduction(Builder& builder, Reduce kind) : builder_(builder), kind_(kind) {}

  /// `input` has the output's axes, then those to fold.
  void fold(const Operand& output, Operand input) {
    const DType accumulator = accumulator_of(output.dtype());
    merge_folded_axes(input.view, output.rank());
    if (input.rank() == output.rank() + 1 && suits_a_map(input.shape().back()))
      return builder_.assign(output, combined(input, accumulator));
    for (; input.rank() > output.rank() + 1 || input.shape().back() > longest_last_fold(input);
         merge_folded_axes(input.view, output.rank())) {
      input = fold_partly(input, accumulator);
    }
    fold_last_axis(output, input);
  }

 private:
  /// Leaves at least one axis to fold, with the closest elements along the last.
  static void merge_folded_axes(Layout& view, size_t kept) {
    std::vector folded{view};
    for (size_t axis = 0; axis < kept; ++axis) folded[0] = remove_axis(folded[0], 0);
    simplify_axes(folded, 0, 0);
    if (folded[0].rank() == 0) folded[0] = insert_axis(folded[0], 0);
    while (view.rank() > kept) view = without_last_axis(view);
    for (const Term extent : folded[0].shape) view.shape.push_back(extent);
    for (const Term stride : folded[0].strides) view.strides.push_back(stride);
  }

  bool suits_a_map(Term count) const {
    const Limits& limits = builder_.limits();
    return limits.max_row > 0 && limits.max_operands == max_task_operands && count > 1 &&
           count <= most_mapped_values;
  }

  Expression combined(const Operand& input, DType accumulator) const {
    const size_t last = input.rank() - 1;
    Expression total(double{kind_.identity()}, accumulator);
    for (int64_t i = 0; i < input.shape()[last].pinned(); ++i) {
      const Operand value = input.at(last, i);
      total = {info(kind_.op).combine, {total, Expression(value).to(accumulator)}};
    }
    return total;
  }

  Term longest_last_fold(const Operand& input) const {
    return longest_fold(input,
                        builder_.limits().max_row > 0 ? longest_single_stage : shared_fold_length);
  }

  Term longest_fold(const Operand& input, int64_t if_shared = shared_fold_length) const {
    const Layout& view = input.view;
    return std::min<Term>(last_axis_is_innermost(view) ? if_shared : solitary_fold_length,
                          longest_run(view.dtype, view.strides.back(), builder_.limits()));
  }

  /// The same problem with a shorter last axis, or failing that, with a closer one.
  Operand fold_partly(const Operand& input, DType accumulator) {
    const size_t last = input.rank() - 1;
    const Term extent = input.shape()[last];
    const Term length = std::min(longest_fold(input), extent);
    if (length == 1) return builder_.store(input);

    const Term whole = extent == length ? 1 : extent / length;
    const Term rest = extent % length;
    const Layout model =
        without_last_axis(split_axis(input.view, last, rest > 0 ? whole + 1 : whole, length));
    const Operand partial = builder_.temporary(dense_view_like(model, accumulator));
    fold_last_axis(partial.part(last, 0, whole), input.split(last, whole, length));
    if (rest > 0) {
      fold_last_axis(partial.at(last, whole), input.part(last, extent - rest, rest));
    }
    return partial;
  }

  void fold_last_axis(const Operand& output, const Operand& input) {
    const Operand repeated = output.expanded(output.rank(), input.shape().back());
    builder_.add({.kind = Reduce{kind_.op, output.dtype(), kind_.keeps_negative_zero},
                  .before = Elementwise::loading(input),
                  .after = Elementwise::storing_result(repeated, output.dtype())});
  }

  Builder& builder_;
  Reduce kind_;
};

}  // namespace

void reduce_into(Builder& builder, Op op, const Operand& output, Operand input, AxisSet axes) {
  if (input.view.empty()) {
    builder.assign(output, {double{info(op).identity}, output.dtype()});
    return;
  }
  // A task converts straight to its accumulator, an integer, which would make 0.5 false.
  if (output.dtype() == DType::boolean && input.dtype() != DType::boolean)
    input = builder.copy_of(input, DType::boolean);
  Operand kept = output;
  for (size_t axis = output.rank(); axis-- > 0;) {
    if (!axes.contains(axis)) continue;
    kept.view = remove_axis(kept.view, axis);
    input = input.with_axis_last(axis);
  }
  StagedReduction(builder, {op, output.dtype()}).fold(kept, input);
}

Operand reduce(Builder& builder, Op op, DType dtype, const Operand& input, AxisSet axes) {
  Operand result = builder.temporary(dtype, axes.collapse(input.shape()));
  reduce_into(builder, op, result, input, axes);
  return result;
}

Operand sum_keeping_negative_zero(Builder& builder, const Operand& input) {
  Operand sums = builder.temporary(input.dtype(), input.shape().without_last(1));
  StagedReduction(builder, {.op = Op::sum, .dtype = sums.dtype(), .keeps_negative_zero = true})
      .fold(sums, input);
  return sums;
}

Operand output_with_kept_axes(const Call& call) {
  if (call.attributes->flag(AttributeKey::keepdims)) return call.output;
  const size_t rank = call.inputs[0].view.rank();
  const AxisSet axes = call.attributes->reduced_axes(rank);
  Operand output = call.output;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (axes.contains(axis)) output = output.expanded(axis);
  }
  return output;
}

}  // namespace gpud::core::server
