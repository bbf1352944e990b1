#pragma once

#include "backends/cpu/places.hpp"

namespace gpud::core::cpu {

/// Blocks that stay with the thread, so that a small task allocates nothing. Each call gives the
/// same ones, and ends the use of those from the call before.
std::span<Block> scratch(size_t count);

/// Runs that make up one block, each a step further along an axis of the task.
struct Lines {
  int64_t count = 1;
  size_t axis = 0;
};

/// Evaluates a formula without folds, a block of elements at a time.
class Evaluator {
 public:
  /// `values` has a block for each step. No call is for more than `most` elements.
  Evaluator(const Task& task, const Formula& formula, const Routine& routine,
            std::span<Block> values, int64_t most);

  /// Of the launch's `after`, in the thread's scratch.
  Evaluator(const Launch& launch, int64_t most)
      : Evaluator(launch.task, launch.task.after, launch.after, scratch(launch.task.after.size()),
                  most) {}

  void evaluate(const Places& places, int64_t count) {
    evaluate(places, count, DType::f32, nullptr);
  }

  /// With what the task's kind computed, which has `result_dtype`. A Rank's positions are i32.
  void evaluate(const Places& places, int64_t count, DType result_dtype, const Block* result,
                const Block* positions = nullptr) {
    evaluate(places, count, {}, result_dtype, result, positions);
  }

  /// For several lines of `length` results.
  void evaluate(const Places& places, int64_t length, Lines lines, const float* results) {
    evaluate(places, length, lines, DType::f32, results, nullptr);
  }

  const Block& last_value() const { return values_[formula_.size() - 1]; }

 private:
  void evaluate(const Places& places, int64_t length, Lines lines, DType result_dtype,
                const void* result, const Block* positions);

  bool is_one_run(const Step& step, const Places& places, int64_t length, Lines lines) const;

  /// Calls body(place, count, elements before those) for as few runs as make up an operand's lines.
  template <class Body>
  void for_runs(const Step& step, const Places& places, int64_t length, Lines lines,
                Body body) const;

  /// Where a load or a constant has its bits.
  Run source_of(const Step& step, const Places& places);

  /// Whether a store takes the bits of its argument as they are.
  bool copies_bits(const Step& store) const;

  const Task& task_;
  const Formula& formula_;
  const Routine& routine_;
  std::span<Block> values_;
  std::array<const void*, max_formula_steps> sources_;  // where each step's values are
  std::array<uint64_t, max_task_constants> constants_{};
};

}  // namespace gpud::core::cpu
