// A Reduce task folds one axis of bounded length, so anything more goes through partial results.
// Folding in stages also spreads a few long sums over the device, and keeps their error small.

#include "kernels/tasks/axes.hpp"
#include "server/lowering/lowerings.hpp"

namespace gpud::core::server {
namespace {

/// The longest fold where threads share an output, and where each has its own.
constexpr int64_t shared_fold_length = 8192;
constexpr int64_t solitary_fold_length = 256;

View without_last_axis(const View& view) {
  return remove_axis(view, view.rank() - 1);
}

class Reduction {
 public:
  Reduction(Planner& planner, Op op) : planner_(planner), op_(op) {}

  /// `input` has the output's axes, then those to fold.
  void fold(const Operand& output, Operand input) {
    const DType accumulator = accumulator_of(output.view.dtype);
    for (merge_folded_axes(input.view, output.view.rank());
         input.view.rank() > output.view.rank() + 1 ||
         input.view.shape.back() > longest_fold(input);
         merge_folded_axes(input.view, output.view.rank())) {
      input = fold_partly(input, accumulator);
    }
    fold_last_axis(output, input);
  }

 private:
  /// Leaves at least one axis to fold, with the closest elements along the last.
  static void merge_folded_axes(View& view, size_t kept) {
    std::vector folded{view};
    for (size_t axis = 0; axis < kept; ++axis) folded[0] = remove_axis(folded[0], 0);
    simplify_axes(folded, 0, 0);
    if (folded[0].rank() == 0) folded[0] = insert_axis(folded[0], 0);

    while (view.rank() > kept) view = without_last_axis(view);
    for (const int64_t extent : folded[0].shape) view.shape.push_back(extent);
    for (const int64_t stride : folded[0].strides) view.strides.push_back(stride);
  }

  int64_t longest_fold(const Operand& input) const {
    const View& view = input.view;
    return std::min(last_axis_is_innermost(view) ? shared_fold_length : solitary_fold_length,
                    longest_run(view.dtype, view.strides.back(), planner_.limits()));
  }

  /// The same problem with a shorter last axis, or failing that, with a closer one.
  Operand fold_partly(const Operand& input, DType accumulator) {
    const size_t last = input.view.rank() - 1;
    const int64_t extent = input.view.shape[last];
    const int64_t length = std::min(longest_fold(input), extent);
    if (length == 1) return planner_.store(input);

    View model = without_last_axis(split_axis(input.view, last, divide_up(extent, length), length));
    const Operand partial = planner_.temporary(dense_view_like(model, accumulator));
    const int64_t whole = extent / length;
    fold_last_axis(partial.with(narrow(partial.view, last, 0, whole)),
                   input.with(split_axis(input.view, last, whole, length)));
    if (const int64_t rest = extent % length; rest > 0) {
      fold_last_axis(partial.with(without_last_axis(narrow(partial.view, last, whole, 1))),
                     input.with(narrow(input.view, last, extent - rest, rest)));
    }
    return partial;
  }

  void fold_last_axis(const Operand& output, const Operand& input) {
    Task task{Reduce{op_, output.dtype()},
              {insert_axis(output.view, output.view.rank(), input.view.shape.back()), input.view}};
    task.before = {{Step::Kind::load, input.dtype(), 1}};
    task.after = storing_result(output.dtype());
    simplify_axes(task.operands, 1, 1);
    planner_.push(std::move(task), {output, input});
  }

  Planner& planner_;
  Op op_;
};

}  // namespace

void reduce_into(Planner& planner, Op op, const Operand& output, Operand input, AxisSet axes) {
  if (input.view.empty()) {
    planner.assign(output, {double{info(op).identity}, output.dtype()});
    return;
  }
  // A task converts straight to its accumulator, an integer, which would make 0.5 false.
  if (output.dtype() == DType::boolean && input.dtype() != DType::boolean) {
    input = planner.copy_of(input, DType::boolean);
  }
  Operand kept = output;
  for (size_t axis = output.rank(); axis-- > 0;) {
    if (!axes.contains(axis)) continue;
    kept.view = remove_axis(kept.view, axis);
    input = input.with_axis_last(axis);
  }
  Reduction(planner, op).fold(kept, input);
}

Operand reduce(Planner& planner, Op op, DType dtype, const Operand& input, AxisSet axes) {
  Operand result = planner.temporary(dtype, axes.collapse(input.shape()));
  reduce_into(planner, op, result, input, axes);
  return result;
}

Operand output_with_kept_axes(const Call& call) {
  if (call.attributes.flag(AttributeKey::keepdims)) return call.output;
  const size_t rank = call.tensor(0).rank();
  const AxisSet axes = call.attributes.reduced_axes(rank);
  Operand output = call.output;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (axes.contains(axis)) output = output.expanded(axis);
  }
  return output;
}

void plan_reduction(Planner& planner, const Call& call) {
  const Operand& x = call.tensor(0);
  reduce_into(planner, call.op, output_with_kept_axes(call), x,
              call.attributes.reduced_axes(x.rank()));
}

}  // namespace gpud::core::server
