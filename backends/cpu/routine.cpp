#include "backends/cpu/routine.hpp"

#include <algorithm>
#include <bitset>

#include "kernels/tasks/code_size.hpp"

namespace gpud::core::cpu {
namespace {

/// Whether a step converts 0 or 1 between bool and i32, whose blocks both hold ints.
bool only_renames(const Formula& formula, const Step& step) {
  if (step.kind != Step::Kind::apply || step.op != Op::astype) return false;
  const Step& from = formula[step.arguments[0]];
  if (from.dtype == DType::boolean) return step.dtype == DType::i32;
  return step.dtype == DType::boolean && from.dtype == DType::i32 &&
         from.kind == Step::Kind::apply && info(from.op).type_rule == TypeRule::compared;
}

}  // namespace

void Routine::compile(const Formula& formula) {
  constants.clear();
  inputs.clear();
  arithmetic.clear();
  stores.clear();
  renamed.clear();
  ends_in_store = false;
  cost = 0;
  if (formula.empty()) return;

  std::bitset<max_formula_steps> is_decoded;  // whether more than a step's bits are needed
  is_decoded[formula.size() - 1] = true;
  for (uint8_t n = 0; const Step& step : formula) {
    if (step.kind == Step::Kind::store) stores.push_back(n);
    if (step.kind == Step::Kind::apply) {
      // A loop may read its unused arguments, so they repeat one that is long enough.
      auto arguments = step.arguments;
      std::fill(arguments.begin() + arity_of(step), arguments.end(), arguments[0]);
      for (const size_t argument : arguments) is_decoded[argument] = true;
      if (only_renames(formula, step) && n + 1U < formula.size()) {
        renamed.push_back(n);
      } else if (step.op == Op::astype) {
        const DType from = formula[step.arguments[0]].dtype;
        arithmetic.push_back({conversion(from, step.dtype), arguments, n});
      } else {
        arithmetic.push_back({loop_of(step.op, step.dtype), arguments, n});
        if (!is_computed_in(step.dtype))
          arithmetic.push_back({conversion(step.dtype, step.dtype), {n, n, n}, n});
      }
    }
    cost += step.kind == Step::Kind::apply ? code_size(step.op) : 1;
    ++n;
  }
  ends_in_store = stores.size() == 1 && formula.back().kind == Step::Kind::store &&
                  !arithmetic.empty() && formula.back().arguments[0] == arithmetic.back().result &&
                  is_computed_in(formula.back().dtype);
  for (uint8_t n = 0; const Step& step : formula) {
    if (step.kind == Step::Kind::constant && is_decoded[n]) constants.push_back(n);
    if (step.kind == Step::Kind::count || step.kind == Step::Kind::result ||
        step.kind == Step::Kind::position || (step.kind == Step::Kind::load && is_decoded[n])) {
      inputs.push_back(n);
    }
    ++n;
  }
}

}  // namespace gpud::core::cpu
