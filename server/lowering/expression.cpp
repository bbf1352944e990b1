#include "server/lowering/expression.hpp"

#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/overloaded.hpp"
#include "kernels/tasks/code_size.hpp"

namespace gpud::core::server {

struct Expression::Node {
  /// A View is a counter. Its order is that of a Listing's values.
  std::variant<Product, Operand, View, Constant, Op> source;
  DType dtype;
  Dims shape;
  std::vector<Expression> arguments;

  mutable Size most;

  // The last listing that came to this node, and its place there.
  mutable uint64_t listing = 0;
  mutable size_t number = 0;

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
    root.most = {listing_.products.size(), listing_.operands.size(), listing_.counters.size(),
                 constants_.size()};
    for (const Node* step : steps_) root.most.code += code_size(std::get<Op>(step->source));
    first_ = {0, root.most.products, root.most.operands, root.most.counters, root.most.constants};
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
  }

  Listing list() && {
    Formula& formula = listing_.formula;
    formula.reserve(first_.back() + steps_.size() + 1);
    const auto add_input = [&](Step::Kind kind, DType dtype) {
      formula.push_back({kind, dtype, static_cast<uint8_t>(formula.size() + 1)});
    };
    for (const Product* product : listing_.products) add_input(Step::Kind::load, product->dtype);
    for (const Operand& operand : listing_.operands) add_input(Step::Kind::load, operand.dtype());
    for (const View& counter : listing_.counters) add_input(Step::Kind::count, counter.dtype);
    for (const auto [dtype, bits] : constants_) {
      formula.push_back(
          {Step::Kind::constant, dtype, static_cast<uint8_t>(append(listing_.constants, bits))});
    }
    for (const Node* node : steps_) {
      Step& step =
          formula.emplace_back(Step{Step::Kind::apply, node->dtype, 0, std::get<Op>(node->source)});
      for (size_t i = 0; const Expression& argument : node->arguments) {
        step.arguments.at(i++) = static_cast<uint8_t>(first_.at(argument.node_->source.index()) +
                                                      argument.node_->number);
      }
    }
    formula.push_back({Step::Kind::store,
                       formula.back().dtype,
                       0,
                       {},
                       {static_cast<uint8_t>(formula.size() - 1)}});
    return std::move(listing_);
  }

 private:
  template <class Item>
  static size_t append(std::vector<Item>& items, Item item) {
    items.push_back(std::move(item));
    return items.size() - 1;
  }

  size_t number_of(const Operand& operand) {
    std::vector<Operand>& known = listing_.operands;
    const auto twin = std::ranges::find_if(known, [&](const Operand& other) {
      return other.dtype() == operand.dtype() && other.coincides_with(operand);
    });
    return twin != known.end() ? twin - known.begin() : append(known, operand);
  }

  /// Equal constants stay apart, or a kernel would depend on their values.
  void collect(const Node& node) {
    if (std::exchange(node.listing, id_) == id_) return;
    for (const Expression& argument : node.arguments) collect(*argument.node_);
    node.number = std::visit(
        Overloaded{[&](const Product& product) { return append(listing_.products, &product); },
                   [&](const Operand& operand) { return number_of(operand); },
                   [&](const View& counter) { return append(listing_.counters, counter); },
                   [&](const Constant& value) { return append(constants_, value); },
                   [&](Op) { return append(steps_, &node); }},
        node.source);
  }

  static inline std::atomic<uint64_t> listings = 0;

  uint64_t id_ = ++listings;
  Listing listing_;
  std::vector<Constant> constants_;
  std::vector<const Node*> steps_;
  std::array<size_t, std::variant_size_v<decltype(Node::source)>>
      first_{};  // of each kind of value
};

Expression::Expression(Node node) {
  Size& most = node.most;
  const std::array counts{&Size::products, &Size::operands, &Size::counters, &Size::constants,
                          &Size::code};
  const auto* op = std::get_if<Op>(&node.source);
  most.*counts.at(node.source.index()) = op != nullptr ? code_size(*op) : 1;
  for (const Expression& argument : node.arguments) {
    for (const auto count : counts)
      most.*count = std::min(most.*count + argument.most().*count, SIZE_MAX / 2);
  }
  node_ = std::make_shared<const Node>(std::move(node));
}

Expression::Expression(const Operand& operand)
    : Expression(Node{operand, operand.dtype(), operand.shape(), {}}) {}

Expression::Expression(const Product& product)
    : Expression(Node{product, product.dtype, product.shape, {}}) {}

Expression::Expression(const Number& number, DType dtype)
    : Expression(Node{Constant{dtype, bits_of(number, dtype)}, dtype, {}, {}}) {}

Expression::Expression(Op op, std::vector<Expression> arguments)
    : Expression([&] {
        Node node{op, arguments.at(0).dtype(), {}, std::move(arguments)};
        for (const Expression& argument : node.arguments) {
          if (argument.dtype() != node.dtype)
            fail(ErrorKind::internal, "a lowering mixed dtypes in ", info(op).name);
          if (argument.shape() != node.shape)
            node.shape = broadcast_together(node.shape, argument.shape());
        }
        return node;
      }()) {}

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

const Expression::Size& Expression::most() const {
  return node_->most;
}

Expression::Size Expression::size() const {
  const Lister counted(*node_);
  return most();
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
