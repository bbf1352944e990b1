// A Reduce task folds one axis of bounded length, so anything more goes through partial results.
// Folding in stages also spreads a few long sums over the device, and keeps their error small.

#include "protocol/view_transforms.hpp"
#include "server/planner/axes.hpp"
#include "server/planner/planner.hpp"

namespace gpud::core::server {
namespace {

/// The longest fold where threads share an output, and where each has its own.
constexpr int64_t shared_fold_length = 8192;
constexpr int64_t solitary_fold_length = 256;

View without_last_axis(const View& view) {
  return remove_axis(view, view.rank() - 1);
}

/// Replaces the last axis by one of `count` pieces and one of `length` elements.
View split_last_axis(const View& view, int64_t count, int64_t length) {
  const size_t last = view.rank() - 1;
  View pieces = insert_axis(view, last, count);
  pieces.strides[last] = view.strides[last] * length;
  pieces.shape[last + 1] = length;
  return pieces;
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
    if (length == 1) {
      const Operand copy = planner_.temporary(contiguous_view(input.view.dtype, input.view.shape));
      planner_.assign(copy, input);
      return copy;
    }

    View model = without_last_axis(split_last_axis(input.view, divide_up(extent, length), length));
    const Operand partial = planner_.temporary(dense_view_like(model, accumulator));
    const int64_t whole = extent / length;
    fold_last_axis(partial.with(narrow(partial.view, last, 0, whole)),
                   input.with(split_last_axis(input.view, whole, length)));
    if (const int64_t rest = extent % length; rest > 0) {
      fold_last_axis(partial.with(without_last_axis(narrow(partial.view, last, whole, 1))),
                     input.with(narrow(input.view, last, extent - rest, rest)));
    }
    return partial;
  }

  void fold_last_axis(const Operand& output, const Operand& input) {
    Task task{Reduce{op_},
              {insert_axis(output.view, output.view.rank(), input.view.shape.back()), input.view}};
    simplify_axes(task.operands, 1, 1);
    planner_.push(std::move(task), {output.block, input.block});
  }

  Planner& planner_;
  Op op_;
};

}  // namespace

void plan_reduction(Planner& planner, const Call& call) {
  Operand input = call.inputs[0];
  Operand output = call.output;
  if (input.view.empty()) {
    planner.map(output, {}, {});
    if (info(call.op).identity == 1)
      planner.map(output, {output}, {{Op::logical_not, output.view.dtype, {0}}});
    return;
  }
  // A task converts straight to its accumulator, an integer, which would make 0.5 false.
  if (output.view.dtype == DType::boolean && input.view.dtype != DType::boolean) {
    input = planner.copy_of(input, DType::boolean);
  }
  if (input.overlaps(output)) input = planner.copy_of(input, input.view.dtype);

  const size_t rank = input.view.rank();
  const unsigned mask = call.attributes.axis_mask(rank);
  const auto is_folded = [&](size_t axis) { return (mask >> axis & 1U) != 0; };
  Dims order;
  for (const bool folded : {false, true}) {
    for (size_t axis = 0; axis < rank; ++axis) {
      if (is_folded(axis) == folded) order.push_back(static_cast<int64_t>(axis));
    }
  }
  for (size_t axis = rank; axis-- > 0 && call.attributes.keepdims();) {
    if (is_folded(axis)) output.view = remove_axis(output.view, axis);
  }
  Reduction(planner, call.op).fold(output, input.with(permute(input.view, order)));
}

}  // namespace gpud::core::server
