#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {

using Kind = Step::Kind;

std::span<Block> scratch(size_t count) {
  thread_local std::vector<Block> blocks;
  if (blocks.size() < count) blocks.resize(count);
  return blocks;
}

Evaluator::Evaluator(const Task& task, const Formula& formula, const Routine& routine,
                     std::span<Block> values, int64_t most)
    : formula_(formula), routine_(routine), values_(values) {
  for (size_t slot = 0; const uint64_t bits : task.constants) constants_.at(slot++) = bits;
  for (const size_t n : routine.constants) load(source_of(formula[n], {}), values_[n], most);
}

void Evaluator::evaluate(const Places& places, int64_t count, DType result_dtype,
                         const Block* result, const Block* positions) {
  if (formula_.size() == 2 && formula_[1].kind == Kind::store && copies_bits(formula_[1])) {
    copy_bits(source_of(formula_[0], places), places[formula_[1].slot].run(formula_[1].dtype),
              count);
    return;
  }
  for (const size_t n : routine_.inputs) {
    const Step& step = formula_[n];
    if (step.kind == Kind::result) {
      convert(result_dtype, *result, step.dtype, values_[n], count);
    } else if (step.kind == Kind::position) {
      convert(DType::i32, *positions, step.dtype, values_[n], count);
    } else if (const Place& place = places[step.slot]; place.memory == nullptr) {
      count_from(place.first, place.stride, values_[n], count);
    } else {
      load(place.run(step.dtype), values_[n], count);
    }
  }
  Block* const values = values_.data();
  for (const auto& [loop, from, to] : routine_.arithmetic)
    loop(values + from[0], values + from[1], values + from[2], values + to, count);
  for (const size_t n : routine_.stores) {
    // Another store may overwrite the bits to copy, so they wait in this step's block.
    if (const Step& step = formula_[n]; copies_bits(step)) {
      copy_bits(source_of(formula_[step.arguments[0]], places), {step.dtype, values_[n].padded, 1},
                count);
    }
  }
  for (const size_t n : routine_.stores) {
    const Step& step = formula_[n];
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
