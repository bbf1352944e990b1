#include "backends/cpu/evaluator.hpp"

namespace gpud::core::cpu {
namespace {

using Kind = Step::Kind;

bool is_dense_and_aligned(const Run& run) {
  return run.stride == 1 &&
         (reinterpret_cast<uintptr_t>(run.first) & (size_of(run.dtype) - 1)) == 0;
}

}  // namespace

std::span<Block> scratch(size_t count) {
  thread_local std::vector<Block> blocks;
  if (blocks.size() < count) blocks.resize(count);
  return blocks;
}

Evaluator::Evaluator(const Task& task, const Formula& formula, const Routine& routine,
                     std::span<Block> values, int64_t most)
    : task_(task), formula_(formula), routine_(routine), values_(values) {
  for (size_t n = 0; n < formula.size(); ++n) sources_[n] = &values_[n];
  for (const size_t n : routine.renamed) sources_[n] = sources_[formula[n].arguments[0]];
  for (size_t slot = 0; const uint64_t bits : task.constants) constants_.at(slot++) = bits;
  for (const size_t n : routine.constants) load(source_of(formula[n], {}), values_[n], most);
}

bool Evaluator::is_one_run(const Step& step, const Places& places, int64_t length,
                           Lines lines) const {
  return lines.count == 1 ||
         lines_follow(task_.operands[step.slot], lines.axis, length, places[step.slot].stride);
}

template <class Body>
void Evaluator::for_runs(const Step& step, const Places& places, int64_t length, Lines lines,
                         Body body) const {
  const View& view = task_.operands[step.slot];
  Place place = places[step.slot];
  if (is_one_run(step, places, length, lines)) return body(place, lines.count * length, 0);
  for (int64_t line = 0; line < lines.count; ++line, place.first += view.strides[lines.axis])
    body(place, length, line * length);
}

void Evaluator::evaluate(const Places& places, int64_t length, Lines lines, DType result_dtype,
                         const void* result, const Block* positions) {
  const int64_t count = lines.count * length;
  const auto runs_of = [&](const Step& step, auto body) {
    for_runs(step, places, length, lines, body);
  };
  if (lines.count == 1 && formula_.size() == 2 && formula_[1].kind == Kind::store &&
      copies_bits(formula_[1])) {
    copy_bits(source_of(formula_[0], places), places[formula_[1].slot].run(formula_[1].dtype),
              count);
    return;
  }
  for (const size_t n : routine_.inputs) {
    const Step& step = formula_[n];
    // Values that are ready are read where they lie, except those that last_value() gives.
    const bool may_stay = is_computed_in(step.dtype) && n + 1 < formula_.size();
    sources_[n] = &values_[n];
    if (step.kind == Kind::result && may_stay && step.dtype == result_dtype) {
      sources_[n] = result;
    } else if (step.kind == Kind::result) {
      conversion(result_dtype, step.dtype)(result, nullptr, nullptr, &values_[n], count);
    } else if (step.kind == Kind::position) {
      convert(DType::i32, *positions, step.dtype, values_[n], count);
    } else if (Place first = places[step.slot];
               lines.count > 1 && first.stride == 0 && first.memory != nullptr) {
      first.stride =
          task_.operands[step.slot].strides[lines.axis];  // one value for each line, as of a bias
      load(first.run(step.dtype), values_[n], lines.count);
      repeat_each(step.dtype, values_[n], lines.count, length);
    } else {
      runs_of(step, [&](const Place& place, int64_t size, int64_t done) {
        if (place.memory == nullptr)
          return count_from(place.first, place.stride, values_[n].ints + done, size);
        const Run run = place.run(step.dtype);
        if (may_stay && size == count && is_dense_and_aligned(run)) {
          sources_[n] = run.first;
        } else {
          load(run, values_[n], size, done);
        }
      });
    }
  }
  std::byte* target = nullptr;  // of the last instruction, if that is not its block
  if (const Step& last = formula_.back(); routine_.ends_in_store) {
    const Run run = places[last.slot].run(last.dtype);
    if (is_dense_and_aligned(run) && is_one_run(last, places, length, lines)) target = run.first;
  }
  for (const Routine::Instruction& instruction : routine_.arithmetic) {
    const auto& [loop, from, to] = instruction;
    const bool stores = target != nullptr && &instruction == &routine_.arithmetic.back();
    loop(sources_[from[0]], sources_[from[1]], sources_[from[2]],
         stores ? target : values_[to].padded, count);
  }
  if (target != nullptr) return;

  const auto bits_of = [&](size_t n, int64_t done) {
    const DType dtype = formula_[n].dtype;
    return Run{dtype, values_[n].padded + done * size_of(dtype), 1};
  };
  for (const size_t n : routine_.stores) {
    // Another store may overwrite the bits to copy, so they wait in this step's block.
    if (!copies_bits(formula_[n])) continue;
    const Step& source = formula_[formula_[n].arguments[0]];
    if (source.kind == Kind::constant) {
      copy_bits(source_of(source, places), bits_of(n, 0), count);
      continue;
    }
    runs_of(source, [&](const Place& place, int64_t size, int64_t done) {
      copy_bits(place.run(source.dtype), bits_of(n, done), size);
    });
  }
  for (const size_t n : routine_.stores) {
    const Step& step = formula_[n];
    runs_of(step, [&](const Place& place, int64_t size, int64_t done) {
      if (copies_bits(step)) return copy_bits(bits_of(n, done), place.run(step.dtype), size);
      store(sources_[step.arguments[0]], place.run(step.dtype), size, done);
    });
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
