#include "server/lowering/expression.hpp"

#include <cmath>

#include "base/overloaded.hpp"

namespace gpud::core::server {

struct Expression::Part {
  /// A Term is a constant's bits.
  std::variant<Operand, Term, Op> source;
  DType dtype;
  Extents shape;
  std::vector<Expression> arguments;

  bool is(Op op) const { return std::holds_alternative<Op>(source) && std::get<Op>(source) == op; }

  /// Whether every element is 0 or 1.
  bool is_truth() const {
    const auto* op = std::get_if<Op>(&source);
    return dtype == DType::boolean ||
           (op != nullptr && (info(*op).type_rule == TypeRule::compared ||
                              info(*op).type_rule == TypeRule::logical));
  }
};

Expression::Expression(Part part) : part_(std::make_shared<const Part>(std::move(part))) {}

Expression::Expression(const Operand& operand)
    : Expression(Part{operand, operand.dtype(), operand.shape(), {}}) {}

Expression::Expression(const Literal& literal, DType dtype)
    : Expression(Part{literal.bits_as(dtype), dtype, {}, {}}) {}

Expression::Expression(Op op, std::vector<Expression> arguments)
    : Expression([&] {
        Part part{op, arguments.at(0).dtype(), {}, std::move(arguments)};
        for (const Expression& argument : part.arguments) {
          if (argument.dtype() != part.dtype)
            fail(ErrorKind::internal, "a lowering mixed dtypes in ", info(op).name);
          part.shape = broadcast_together(part.shape, argument.shape());
        }
        return part;
      }()) {}

Expression Expression::counter(const Extents& shape, const Extents& strides, Term first) {
  return Operand{no_storage, {DType::i32, first * size_of(DType::i32), shape, strides}};
}

DType Expression::dtype() const {
  return part_->dtype;
}

const Extents& Expression::shape() const {
  return part_->shape;
}

const Operand* Expression::operand() const {
  const auto* operand = std::get_if<Operand>(&part_->source);
  return operand != nullptr && operand->storage != no_storage ? operand : nullptr;
}

const std::vector<Expression>& Expression::arguments() const {
  return part_->arguments;
}

Expression Expression::with_arguments(std::vector<Expression> arguments) const {
  return Expression(Part{part_->source, dtype(), shape(), std::move(arguments)});
}

Expression Expression::to(DType dtype) const {
  if (dtype == part_->dtype) return *this;
  // Converting a truth value loses nothing, so that step can be skipped.
  if (part_->is(Op::astype) && arguments()[0].part_->is_truth()) return arguments()[0].to(dtype);
  return Expression(Part{Op::astype, dtype, shape(), {*this}});
}

Elementwise::Value Expression::write(Elementwise& work, const Extents& shape,
                                     Written& written) const {
  for (const auto& [part, value] : written) {
    if (part == *this) return value;
  }
  std::array<Elementwise::Value, max_elementwise_arity> values{};
  for (size_t i = 0; const Expression& argument : arguments())
    values.at(i++) = argument.write(work, shape, written);
  const Elementwise::Value value =
      std::visit(Overloaded{[&](const Operand& input) { return work.load(input.broadcast(shape)); },
                            [&](Term bits) { return work.constant(dtype(), bits); },
                            [&](Op op) { return work.apply(op, dtype(), values); }},
                 part_->source);
  written.emplace_back(*this, value);
  return value;
}

Expression where(const Expression& condition, const Expression& a, const Expression& b) {
  return {Op::where, {condition.to(DType::boolean).to(a.dtype()), a, b}};
}

Expression extreme_of(DType dtype, bool highest) {
  if (dtype == DType::boolean) return {highest, dtype};
  if (info(dtype).category == Category::integer && size_of(dtype) < size_of(DType::i32)) {
    const int64_t count = int64_t{1} << 8 * size_of(dtype);
    const int64_t least = is_unsigned(dtype) ? 0 : -count / 2;
    return {highest ? least + count - 1 : least, dtype};
  }
  return {highest ? HUGE_VAL : -HUGE_VAL, dtype};  // wider integers saturate
}

}  // namespace gpud::core::server
