#pragma once

#include "server/lowering/builder.hpp"

namespace gpud::core::server {

/// Reductions whose results go back into an expression of the output's shape, as in softmax. Where
/// a row fits in registers they are part of that expression, and all of it is one pass over memory.
class Folds {
 public:
  /// `inputs` are all that the expressions read. Folds are computed in `dtype`.
  Folds(Builder& builder, DType dtype, AxisSet axes, const Operand& output,
        std::span<const Operand> inputs);

  /// Along the call's normalised axes.
  Folds(Builder& builder, const Call& call);

  /// For results that are wanted as they are.
  Folds(Builder& builder, DType dtype, AxisSet axes)
      : builder_(builder), dtype_(dtype), axes_(axes) {}

  Expression of(Op op, const Expression& value) const;

  /// The sum, divided by the number of its terms less `correction`.
  Expression average(const Expression& value, double correction = 0) const;

  /// x less its average. Taking that out first keeps a large mean from swamping a variance.
  Expression deviation(const Operand& x) const { return Expression(x).to(dtype_) - average(x); }

  /// For a value that is costly, and is used more than once.
  Expression kept(const Expression& value) const {
    return in_registers_ ? value : builder_.store(value);
  }

 private:
  Builder& builder_;
  DType dtype_;
  AxisSet axes_;
  bool in_registers_ = false;
};

}  // namespace gpud::core::server
