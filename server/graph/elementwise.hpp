#pragma once

#include <vector>

#include "kernels/tasks/task.hpp"
#include "server/graph/operand.hpp"

namespace gpud::core::server {

/// A Formula, with the operands and constants that its slots name. Each belongs to one step.
struct Elementwise {
  /// A step's position, which stands for its value.
  using Value = uint8_t;

  /// [load], for a node that takes a tensor as it is.
  static Elementwise loading(const Operand& operand);
  /// [result, store], for a node that stores its result as it is.
  static Elementwise storing_result(const Operand& output, DType result_dtype);

  // Each of these adds a step, or gives an earlier one that is known to be equal.
  Value load(const Operand& operand);  // a counter too
  Value constant(DType dtype, Term bits);
  Value result(DType dtype);
  Value position(DType dtype);
  Value apply(Op op, DType dtype, const std::array<Value, max_elementwise_arity>& arguments);

  /// It replaces any earlier store to just those elements.
  void store(const Operand& operand, Value value);

  /// Adds a step of `other`, whose earlier steps have become `values` here.
  Value copy(const Elementwise& other, const Step& step, const std::vector<Value>& values);

  /// The step that stores to just these elements, or null.
  const Step* store_to(const Operand& operand) const;

  /// Keeps only the stores for which `is_kept` is true, and the steps that they need. Without
  /// stores, it keeps what the last step needs.
  void prune(const std::function<bool(const Operand&)>& is_kept);

  bool empty() const { return steps.empty(); }
  size_t count(Step::Kind kind) const;
  bool folds() const;
  size_t code() const;

  /// Calls `visit` with the operand of each step of that kind.
  template <class Visitor>
  void for_each(Step::Kind kind, const Visitor& visit) const {
    for (const Step& step : steps) {
      if (step.kind == kind) visit(operands[step.slot]);
    }
  }

  std::vector<Operand> operands;
  std::vector<Term> constants;
  Formula steps;

 private:
  Value add(const Step& step);
};

/// As for a layout. It leaves out the operands' storages.
void add_identity(const Elementwise& work, Words& words);

}  // namespace gpud::core::server
