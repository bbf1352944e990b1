#include "backends/cpu/routine.hpp"

#include <bitset>

#include "kernels/tasks/code_size.hpp"

namespace gpud::core::cpu {

void Routine::compile(const Formula& formula) {
  constants.clear();
  inputs.clear();
  arithmetic.clear();
  stores.clear();
  cost = 0;
  if (formula.empty()) return;

  std::bitset<max_formula_steps> is_decoded;  // whether more than a step's bits are needed
  is_decoded[formula.size() - 1] = true;
  for (uint8_t n = 0; const Step& step : formula) {
    if (step.kind == Step::Kind::store) stores.push_back(n);
    if (step.kind == Step::Kind::apply) {
      // An unused argument names step 0, which is quicker to decode than to rule out.
      for (const size_t argument : step.arguments) is_decoded[argument] = true;
      if (step.op == Op::astype) {
        const DType from = formula[step.arguments[0]].dtype;
        arithmetic.push_back({conversion(from, step.dtype), step.arguments, n});
      } else {
        arithmetic.push_back({loop_of(step.op, step.dtype), step.arguments, n});
        if (size_of(step.dtype) < size_of(DType::f32))
          arithmetic.push_back({conversion(step.dtype, step.dtype), {n, n, n}, n});
      }
    }
    cost += step.kind == Step::Kind::apply ? code_size(step.op) : 1;
    ++n;
  }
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
