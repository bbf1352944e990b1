#pragma once

#include "protocol/ops/op_rules.hpp"
#include "server/lowering/planner.hpp"

namespace gpud::core::server {

/// Only an element-wise op is given an Expression: a result that was not stored.
using Argument = std::variant<Operand, Number, Expression>;

/// A call that has passed infer() and check_output().
struct Call {
  Op op;
  Signature signature;
  const Attributes& attributes;
  std::vector<Argument> inputs;
  Operand output;

  const Operand& tensor(size_t input) const { return std::get<Operand>(inputs.at(input)); }
  const Number& scalar(size_t input) const { return std::get<Number>(inputs.at(input)); }

  /// Any kind of input, converted.
  Expression value(size_t input, DType dtype) const;

  /// The type that sums are kept in.
  DType accumulator() const { return accumulator_of(signature.operand_dtype); }
};

/// Whether expression_of() takes the op.
bool has_expression(Op op);

/// The call's result, uncomputed. The output has no memory if the result is deferred.
Expression expression_of(const Call& call);

/// Queues the jobs that write the call's output.
void plan(Planner& planner, Call call);

}  // namespace gpud::core::server
