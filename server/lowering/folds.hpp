#pragma once

#include <span>

#include "server/lowering/planner.hpp"

namespace gpud::core::server {

/// Reductions whose results go back into an expression of the output's shape, as in softmax. Where
/// a row fits in registers they are part of that expression, and all of it is one pass over memory.
class Folds {
 public:
  /// `inputs` are all that the expressions read. Folds are computed in `dtype`.
  Folds(Planner& planner, DType dtype, AxisSet axes, const Operand& output,
        std::span<const Operand> inputs);

  /// For results that are wanted as they are.
  Folds(Planner& planner, DType dtype, AxisSet axes)
      : planner_(planner), dtype_(dtype), axes_(axes) {}

  Expression of(Op op, const Expression& value) const;

  /// The sum, divided by the number of its terms less `correction`.
  Expression average(const Expression& value, double correction = 0) const;

  /// For a value that is costly, and is used more than once.
  Expression kept(const Expression& value) const {
    return in_registers_ ? value : planner_.store(value);
  }

  /// The same, but it may overwrite `room`.
  Expression kept(const Expression& value, const Operand& room) const {
    if (in_registers_) return value;
    planner_.assign(room, value);
    return room;
  }

 private:
  Planner& planner_;
  DType dtype_;
  AxisSet axes_;
  bool in_registers_ = false;
};

}  // namespace gpud::core::server
