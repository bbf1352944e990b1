#include "kernels/tasks/formula.hpp"

#include <algorithm>

namespace gpud::core {

bool is_fold(const Step& step) {
  return step.kind == Step::Kind::apply && info(step.op).family == Family::reduction;
}

size_t arity_of(const Step& step) {
  if (step.kind == Step::Kind::store || is_fold(step)) return 1;
  return step.kind == Step::Kind::apply ? info(step.op).arity : 0;
}

std::optional<DType> fold_dtype(const Formula& formula) {
  const auto fold = std::ranges::find_if(formula, is_fold);
  return fold != formula.end() ? std::optional(fold->dtype) : std::nullopt;
}

bool has_step(const Formula& formula, Step::Kind kind, size_t slot) {
  return std::ranges::any_of(
      formula, [&](const Step& step) { return step.kind == kind && step.slot == slot; });
}

Formula storing_result(DType dtype) {
  return {{Step::Kind::result, dtype}, {Step::Kind::store, dtype}};
}

bool only_stores(const Formula& formula, Step::Kind kind) {
  return formula.size() == 2 && formula[0].kind == kind && formula[1].slot == 0;
}

}  // namespace gpud::core
