#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {

using Kind = Step::Kind;

std::span<Block> scratch(size_t count) {
  thread_local std::vector<Block> blocks;
  if (blocks.size() < count) blocks.resize(count);
  return blocks;
}

Evaluator::Evaluator(const Task& task, const Formula& formula, std::span<Block> values,
                     int64_t most)
    : formula_(formula), values_(values) {
  for (size_t slot = 0; const uint64_t bits : task.constants) constants_.at(slot++) = bits;
  is_decoded_.set(formula.size() - 1);
  for (size_t n = 0; n < formula.size(); ++n) {
    const Step& step = formula[n];
    if (step.kind == Kind::constant) load(source_of(step, {}), values_[n], most);
    if (step.kind != Kind::apply) continue;
    // An unused argument names step 0, which is quicker to decode than to rule out.
    for (const size_t argument : step.arguments) is_decoded_[argument] = true;
  }
}

void Evaluator::evaluate(const Places& places, int64_t count, DType result_dtype,
                         const Block* result) {
  if (formula_.size() == 2 && formula_[1].kind == Kind::store && copies_bits(formula_[1])) {
    copy_bits(source_of(formula_[0], places), places[formula_[1].slot].run(formula_[1].dtype),
              count);
    return;
  }
  for (size_t n = 0; n < formula_.size(); ++n) {
    const Step& step = formula_[n];
    const auto [a, b, c] = step.arguments;
    if (step.kind == Kind::count && places[step.slot].memory == nullptr) {
      count_from(places[step.slot].first, places[step.slot].stride, values_[n], count);
    } else if (step.kind == Kind::count || (step.kind == Kind::load && is_decoded_[n])) {
      load(places[step.slot].run(step.dtype), values_[n], count);
    } else if (step.kind == Kind::result) {
      convert(result_dtype, *result, step.dtype, values_[n], count);
    } else if (step.kind == Kind::apply && step.op == Op::astype) {
      convert(formula_[a].dtype, values_[a], step.dtype, values_[n], count);
    } else if (step.kind == Kind::apply) {
      apply(step.op, step.dtype, values_[a], values_[b], values_[c], values_[n], count);
    } else if (step.kind == Kind::store && copies_bits(step)) {
      // Another store may overwrite them, so they wait in this step's block.
      copy_bits(source_of(formula_[a], places), {step.dtype, values_[n].padded, 1}, count);
    }
  }
  for (size_t n = 0; n < formula_.size(); ++n) {
    const Step& step = formula_[n];
    if (step.kind != Kind::store) continue;
    const Run to = places[step.slot].run(step.dtype);
    if (copies_bits(step)) {
      copy_bits({step.dtype, values_[n].padded, 1}, to, count);
    } else {
      store(values_[step.arguments[0]], to, count);
    }
  }
}

Run Evaluator::source_of(const Step& step, const Places& places) {
  if (step.kind == Kind::load) return places[step.slot].run(step.dtype);
  return {step.dtype, reinterpret_cast<std::byte*>(&constants_.at(step.slot)), 0};
}

bool Evaluator::copies_bits(const Step& store) const {
  const Kind kind = formula_[store.arguments[0]].kind;
  return kind == Kind::load || kind == Kind::constant;
}

}  // namespace gpud::core::cpu
