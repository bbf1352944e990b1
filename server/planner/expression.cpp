#include "server/planner/expression.hpp"

#include <cmath>

namespace gpud::core::server {

struct Expression::Node {
  /// A View is a counter. Its order is that of a Listing's values.
  std::variant<Product, Operand, View, Constant, Op> source;
  DType dtype;
  Dims shape;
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

class Expression::Lister {
 public:
  explicit Lister(const Node& root) {
    collect(root);
    std::ranges::stable_sort(nodes_, {}, [](const Node* node) { return node->source.index(); });
  }

  Listing list() const {
    Listing listing;
    for (const Node* node : nodes_) {
      if (const auto* product = std::get_if<Product>(&node->source))
        listing.products.push_back(product);
      if (const auto* operand = std::get_if<Operand>(&node->source))
        listing.operands.push_back(*operand);
      if (const auto* counter = std::get_if<View>(&node->source))
        listing.counters.push_back(*counter);
      if (const auto* constant = std::get_if<Constant>(&node->source))
        listing.map.constants.push_back(*constant);
      if (const auto* op = std::get_if<Op>(&node->source)) {
        Step& step = listing.map.steps.emplace_back(Step{*op, node->dtype, {}});
        for (size_t i = 0; const Expression& argument : node->arguments) {
          step.arguments.at(i++) = static_cast<uint8_t>(number_of(*argument.node_));
        }
      }
    }
    return listing;
  }

 private:
  /// Equal constants stay apart, or a kernel would depend on their values.
  size_t number_of(const Node& node) const {
    const auto* operand = std::get_if<Operand>(&node.source);
    const auto is_same = [&](const Node* other) {
      const auto* twin = operand != nullptr ? std::get_if<Operand>(&other->source) : nullptr;
      return other == &node ||
             (twin != nullptr && other->dtype == node.dtype && twin->coincides_with(*operand));
    };
    return std::ranges::find_if(nodes_, is_same) - nodes_.begin();
  }

  void collect(const Node& node) {
    if (number_of(node) < nodes_.size()) return;
    for (const Expression& argument : node.arguments) collect(*argument.node_);
    nodes_.push_back(&node);
  }

  std::vector<const Node*> nodes_;
};

Expression::Expression(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Expression::Expression(const Operand& operand)
    : Expression(Node{operand, operand.dtype(), operand.shape(), {}}) {}

Expression::Expression(const Product& product)
    : Expression(Node{product, product.dtype, product.shape, {}}) {}

Expression::Expression(const Number& number, DType dtype)
    : Expression(Node{Constant{dtype, bits_of(number, dtype)}, dtype, {}, {}}) {}

Expression::Expression(Op op, std::vector<Expression> arguments) {
  Node node{op, arguments.at(0).dtype(), {}, std::move(arguments)};
  for (const Expression& argument : node.arguments) {
    if (argument.dtype() != node.dtype)
      fail(ErrorKind::internal, "a lowering mixed dtypes in ", info(op).name);
    node.shape = broadcast_together(node.shape, argument.shape());
  }
  node_ = std::make_shared<const Node>(std::move(node));
}

Expression Expression::counter(const Dims& shape, const Dims& strides, int64_t first) {
  const auto offset = static_cast<uint64_t>(first * size_of(DType::i32));
  return Expression(Node{View{DType::i32, offset, shape, strides}, DType::i32, shape, {}});
}

DType Expression::dtype() const {
  return node_->dtype;
}

const Dims& Expression::shape() const {
  return node_->shape;
}

const Operand* Expression::operand() const {
  return std::get_if<Operand>(&node_->source);
}

const std::vector<Expression>& Expression::arguments() const {
  return node_->arguments;
}

Expression Expression::with_arguments(std::vector<Expression> arguments) const {
  return Expression(Node{node_->source, dtype(), shape(), std::move(arguments)});
}

Expression Expression::to(DType dtype) const {
  if (dtype == node_->dtype) return *this;
  // Converting a truth value loses nothing, so that step can be skipped.
  if (node_->is(Op::astype) && arguments()[0].node_->is_truth()) return arguments()[0].to(dtype);
  return Expression(Node{Op::astype, dtype, shape(), {*this}});
}

Listing Expression::list() const {
  return Lister(*node_).list();
}

Expression where(const Expression& condition, const Expression& a, const Expression& b) {
  return {Op::where, {condition.to(DType::boolean).to(a.dtype()), a, b}};
}

Expression extreme_of(DType dtype, bool highest) {
  if (dtype == DType::boolean) return {highest, dtype};
  if (dtype == DType::u8) return {int64_t{highest ? UINT8_MAX : 0}, dtype};
  if (dtype == DType::i8) return {int64_t{highest ? INT8_MAX : INT8_MIN}, dtype};
  return {highest ? HUGE_VAL : -HUGE_VAL, dtype};  // wider integers saturate
}

}  // namespace gpud::core::server
