#pragma once

#include <memory>
#include <vector>

#include "server/graph/elementwise.hpp"
#include "server/graph/literal.hpp"

namespace gpud::core::server {

/// How lowerings write element-wise work. Copies share their parts, and a part that is used twice
/// is computed once. Shapes broadcast.
class Expression {
 public:
  Expression(const Operand& operand);  // NOLINT(google-explicit-constructor)
  Expression(const Literal& literal, DType dtype);
  Expression(const Number& number, DType dtype) : Expression(Literal::of(number), dtype) {}

  /// The arguments have one dtype, which the result has too. For a reduction, see Folds.
  Expression(Op op, std::vector<Expression> arguments);

  /// The i32 that is each element's index in a view of 0, 1, 2, ...
  static Expression counter(const Extents& shape, const Extents& strides, Term first = 0);

  DType dtype() const;
  const Extents& shape() const;

  /// Null unless this is just a tensor.
  const Operand* operand() const;

  /// Empty for what is not computed from other expressions.
  const std::vector<Expression>& arguments() const;
  Expression with_arguments(std::vector<Expression> arguments) const;

  /// Converted as by astype.
  Expression to(DType dtype) const;

  /// A constant of this dtype.
  Expression like(const Number& number) const { return {number, dtype()}; }
  Expression like_integer(Term value) const { return {Literal::integer(value), dtype()}; }

  /// The parts that have been written, and their values.
  using Written = std::vector<std::pair<Expression, Elementwise::Value>>;

  /// Adds its steps, with its operands broadcast to `shape`.
  Elementwise::Value write(Elementwise& work, const Extents& shape, Written& written) const;

  bool operator==(const Expression&) const = default;

 private:
  struct Part;

  explicit Expression(Part part);

  std::shared_ptr<const Part> part_;
};

inline Expression operator+(const Expression& a, const Expression& b) {
  return {Op::add, {a, b}};
}
inline Expression operator-(const Expression& a, const Expression& b) {
  return {Op::subtract, {a, b}};
}
inline Expression operator*(const Expression& a, const Expression& b) {
  return {Op::multiply, {a, b}};
}
inline Expression operator/(const Expression& a, const Expression& b) {
  return {Op::divide, {a, b}};
}

/// Anything but zero is true.
Expression where(const Expression& condition, const Expression& a, const Expression& b);

/// The least value of a dtype, or with `highest` the greatest.
Expression extreme_of(DType dtype, bool highest);

}  // namespace gpud::core::server
