#pragma once

#include <initializer_list>
#include <optional>

#include "protocol/tensor/number.hpp"
#include "server/lowering/operand.hpp"

namespace gpud::core::server {

/// A matmul that has not been computed. Its factors are converted to `operand_dtype`.
struct Product {
  Operand a, b;
  DType operand_dtype;
  DType dtype;
  Dims shape;
  bool is_deferred = false;  // without fusion, it would be in a new tensor
};

struct Constant {
  DType dtype;
  uint64_t bits;
};

/// An expression as a task takes it. Its inputs are the products, the operands, then the counters.
struct Listing {
  std::vector<const Product*> products;  // owned by the expression
  std::vector<Operand> operands;
  std::vector<View> counters;
  std::vector<uint64_t> constants;
  Formula formula;  // the inputs are operands 1, 2, ...
};

/// An element-wise computation that has not been queued. Copies share their parts, and a part that
/// is used twice is computed once. Shapes broadcast. Copies are for one thread at a time.
class Expression {
 public:
  Expression(const Operand& operand);  // NOLINT(google-explicit-constructor)
  explicit Expression(const Product& product);
  Expression(const Number& number, DType dtype);

  /// The arguments have one dtype, which the result has too. For a reduction, see Folds.
  Expression(Op op, std::vector<Expression> arguments);

  /// The i32 that is each element's index in a view of 0, 1, 2, ...
  static Expression counter(const Dims& shape, const Dims& strides, int64_t first = 0);

  DType dtype() const;
  const Dims& shape() const;

  /// Null unless this is just a tensor.
  const Operand* operand() const;

  /// Empty for what is not computed from other expressions.
  const std::vector<Expression>& arguments() const;
  Expression with_arguments(std::vector<Expression> arguments) const;

  /// Converted as by astype.
  Expression to(DType dtype) const;

  /// A constant of this dtype.
  Expression like(const Number& number) const { return {number, dtype()}; }

  Listing list() const;

  /// The lengths of a Listing's parts, with the steps counted by their code_size().
  struct Size {
    size_t products = 0, operands = 0, counters = 0, constants = 0, code = 0;
  };

  Size size() const;

  /// At least size(), and takes no time: it may count a shared part more than once.
  const Size& most() const;

  bool operator==(const Expression&) const = default;

 private:
  struct Node;
  class Lister;

  explicit Expression(Node node);

  std::shared_ptr<const Node> node_;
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
