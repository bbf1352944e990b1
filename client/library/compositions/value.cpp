#include "client/library/compositions/value.hpp"

#include <cmath>

namespace gpud::core::client {
namespace {

Value stand_in(const Value& like, const View& view) {
  return {{like.tensor().session, view, nullptr, {}, {}}, true};
}

Number simplest(double value) {
  if (std::abs(value) < 0x1p53 && value == std::floor(value)) return static_cast<int64_t>(value);
  return value;
}

}  // namespace

Value Value::number(const Number& value) const {
  return {scalar(tensor_.session, value), is_dry_};
}

Value Value::counting(int64_t count) const {
  return apply(Op::arange, {number(int64_t{0}), number(count), number(int64_t{1})},
               {dtype_attribute(DType::i32)});
}

Value Value::zeros(DType dtype, const Dims& shape) const {
  return apply(Op::full, {number(false)}, {{AttributeKey::shape, shape}, dtype_attribute(dtype)});
}

Value Value::with_axis_moved(size_t from, size_t to) const {
  Dims order;
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (axis != from) order.push_back(static_cast<int64_t>(axis));
  }
  order.insert(to, static_cast<int64_t>(from));
  return permuted(order);
}

Value Value::as_column(size_t more_axes) const {
  return more_axes == 0 ? *this : expanded(-1).as_column(more_axes - 1);
}

void Value::add_in_place(const Value& terms) const {
  if (!is_dry_) compute_into({Op::add, {tensor_, terms.tensor_}, {}}, tensor_);
}

DType Value::index_dtype() const {
  return tensor_.session->device().dtypes.contains(DType::i64) ? DType::i64 : DType::i32;
}

Value Value::as(DType dtype) const {
  return !is_scalar() && this->dtype() == dtype
             ? *this
             : apply(Op::astype, {*this}, {dtype_attribute(dtype)});
}

Dims Value::read() const {
  Dims values = Dims::filled(static_cast<size_t>(extent(0)), 0);
  if (is_dry_) return values;
  if (tensor_.session->recording())
    fail(ErrorKind::invalid, "its shape depends on values, which a program cannot read");
  const DType dtype = this->dtype();
  std::vector<std::byte> bytes(values.size() * static_cast<size_t>(size_of(dtype)));
  begin_read(tensor_, {bytes.data(), bytes.size()}).wait();
  convert(dtype, bytes.data(), DType::i64, reinterpret_cast<std::byte*>(&values[0]), values.size());
  return values;
}

Value Value::viewed(const ViewChange& change) const {
  require_not_scalar(tensor_);
  if (is_dry_) return stand_in(*this, view_or_copy(tensor_.view, change));
  return {changed(tensor_, change), false};
}

Value apply(Op op, const std::vector<Value>& inputs, std::vector<Attribute> attributes) {
  Call call{op, {}, {std::move(attributes)}};
  for (const Value& input : inputs) call.inputs.push_back(input.tensor());
  if (!inputs.front().is_dry()) return {compute(call), false};
  const Signature signature = signature_of(call);
  return stand_in(inputs.front(), contiguous_view(signature.result_dtype, signature.result_shape));
}

Attribute along(size_t axis) {
  return {AttributeKey::axis, {static_cast<int64_t>(axis)}};
}

Attribute unchecked() {
  return {AttributeKey::check_indices, {0}};
}

Value where(const Value& condition, const Value& a, const Value& b) {
  return apply(Op::where, {condition, a, b});
}

Value clipped(const Value& x, double least, double most) {
  return apply(Op::clip, {x, x.number(simplest(least)), x.number(simplest(most))});
}

#define GPUD_ROW(symbol, op)                              \
  Value operator symbol(const Value& a, const Value& b) { \
    return apply(Op::op, {a, b});                         \
  }                                                       \
  Value operator symbol(const Value& a, double b) {       \
    return a symbol a.number(simplest(b));                \
  }
GPUD_OPERATORS(GPUD_ROW)
#undef GPUD_ROW

}  // namespace gpud::core::client
