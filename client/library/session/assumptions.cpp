#include "client/library/session/assumptions.hpp"

#include "protocol/inference/op_rules.hpp"

namespace gpud::core::client {
namespace {

/// The facts that may differ, of any tensor in the program, when `given` replaces `example`.
uint64_t facts_at_risk(const TensorRef& example, const TensorRef& given) {
  constexpr uint64_t sizes = (Example::rank - 1) | Example::layout;
  if (given.view.dtype != example.view.dtype || given.view.rank() != example.view.rank())
    return ~uint64_t{0};
  // A scalar decides the extent of an arange.
  if (given.view.shape != example.view.shape || given.scalar != example.scalar) return sizes;
  return given.view == example.view ? 0U : uint64_t{Example::layout};
}

/// What the daemon will make of a statement, given the earlier ones. Nothing if it will refuse it.
std::optional<TensorRef> work_out(const Statement& statement, const std::vector<TensorRef>& earlier,
                                  const DeviceInfo& device) {
  try {
    if (const auto* view = std::get_if<ViewStatement>(&statement))
      return TensorRef{0, view_or_copy(earlier[view->source].view, view->change), {}};
    if (const auto* run = std::get_if<RunKernelStatement>(&statement))
      return earlier[run->inputs[0]];
    const auto* apply = std::get_if<ApplyStatement>(&statement);
    if (!apply) return std::get<TensorRef>(statement);
    Inputs inputs;
    for (const StatementId input : apply->inputs) inputs.push_back(earlier[input]);
    const Signature signature = infer(apply->op, inputs, apply->attributes, device);
    return TensorRef{0, contiguous_view(signature.result_dtype, signature.result_shape), {}};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The name of a fact that was asked for and has changed, or "".
std::string changed_fact(const Example& example, const View& now) {
  const View& then = example.tensor.view;
  const uint64_t asked = example.asked;
  if ((asked & Example::dtype) != 0 && now.dtype != then.dtype) return "the dtype";
  if ((asked & Example::rank) != 0 && now.rank() != then.rank()) return "the rank";
  for (size_t axis = 0; axis < then.rank(); ++axis) {
    if ((asked & Example::extent(axis)) != 0 && now.shape[axis] != then.shape[axis])
      return text("the extent of axis ", axis);
  }
  const bool has_moved = now.offset != then.offset || now.strides != then.strides;
  return (asked & Example::layout) != 0 && has_moved ? "the strides or the offset" : "";
}

}  // namespace

View view_or_copy(const View& source, const ViewChange& change) {
  if (const std::optional<View> view = change_view(source, change)) return *view;
  return change_view(contiguous_view(source.dtype, source.shape), change).value();
}

Assumptions::Assumptions(const std::vector<Statement>& statements, const Examples& examples) {
  ptrdiff_t needed = 0;
  for (size_t i = 0; i < statements.size(); ++i) {
    if (std::holds_alternative<ArgumentStatement>(statements[i]))
      example_arguments_.push_back(examples[i]->tensor);
    if (!examples[i] || examples[i]->asked == 0) continue;
    asked_ |= examples[i]->asked;
    needed = static_cast<ptrdiff_t>(i) + 1;
  }
  statements_.assign(statements.begin(), statements.begin() + needed);
  examples_.assign(examples.begin(), examples.begin() + needed);
}

void Assumptions::check(const std::vector<TensorRef>& arguments, const DeviceInfo& device) const {
  uint64_t at_risk = 0;
  for (size_t i = 0; asked_ != 0 && i < arguments.size(); ++i)
    at_risk |= facts_at_risk(example_arguments_[i], arguments[i]);
  if ((at_risk & asked_) == 0) return;

  std::vector<TensorRef> tensors;
  auto next_argument = arguments.begin();
  for (size_t i = 0; i < statements_.size(); ++i) {
    const std::optional<TensorRef> tensor =
        std::holds_alternative<ArgumentStatement>(statements_[i])
            ? *next_argument++
            : work_out(statements_[i], tensors, device);
    if (!tensor) return;  // the daemon then runs none of the program, and says why
    tensors.push_back(*tensor);
    const std::string fact = examples_[i] ? changed_fact(*examples_[i], tensor->view) : "";
    if (fact.empty()) continue;
    const View& then = examples_[i]->tensor.view;
    fail(ErrorKind::invalid, "the recorded function asked for ", fact, " of a tensor that was ",
         then.dtype, then.shape, ", and these arguments make it ", tensor->view.dtype,
         tensor->view.shape, "; record it again for them, or pass what it needs as an argument");
  }
}

}  // namespace gpud::core::client
