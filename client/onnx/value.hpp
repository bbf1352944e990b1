#pragma once

#include <gpud/operations.hpp>

#include "known.hpp"

namespace gpud::onnx {

/// A bit for each of a graph's inputs. Those from the 64th on share the last.
using InputSet = uint64_t;

[[noreturn]] void refuse(const std::string& reason);

std::string text_of(const Shape& shape);

/// Counted from 0, if it is one of so many.
size_t resolve_axis(int64_t axis, size_t rank);

/// A tensor of a model, on the device, on the client or on both. Ops on what is known are done on
/// the client. The session must outlast it.
class Value {
 public:
  Value(const Session& session, Tensor tensor);
  Value(const Session& session, Known known);

  /// What depends on `sources` is known only for the present inputs, so programs must use the
  /// tensor.
  Value(const Session& session, Tensor tensor, std::optional<Known> known, InputSet sources);

  const Session& session() const { return *session_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.size(); }
  int64_t extent(int64_t axis) const { return shape_[resolve_axis(axis, rank())]; }
  int64_t count() const { return count_of(shape_); }

  const Known* known() const { return known_.get(); }
  InputSet sources() const { return sources_; }

  /// Whether it is the same whatever the inputs' values.
  bool is_fixed() const { return known_ && sources_ == 0; }

  Tensor tensor() const;

  /// A scalar of its dtype.
  Value like(double number) const;

  /// Of i64.
  Value list(const Shape& integers) const;

  /// 0, 1, 2 and so on, as i32.
  Value counting(int64_t count) const;

  Value as(DType dtype) const;

  /// f32, unless it is f64. Several steps in 16 bits would each be rounded.
  Value widened() const { return dtype_ == DType::f64 ? *this : as(DType::f32); }

  Value reshaped(const Shape& shape) const;
  Value flattened() const { return reshaped({count()}); }
  Value permuted(const Shape& axes) const;
  Value broadcast(const Shape& shape) const;
  Value expanded(int64_t axis) const;
  Value squeezed(int64_t axis) const;
  Value with_axis_moved(int64_t from, int64_t to) const;
  Value turned() const { return with_axis_moved(-1, -2); }

  /// So many elements of an axis, which must have them.
  Value part(int64_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  Value at(int64_t axis, int64_t index) const { return part(axis, index, 1).squeezed(axis); }
  Value reversed(int64_t axis) const { return part(axis, extent(axis) - 1, extent(axis), -1); }

  /// With axes of 1 after its own, up to that rank.
  Value padded_to(size_t rank) const;

 private:
  template <class OnHost, class OnDevice>
  Value viewed(int64_t count, const OnHost& on_host, const OnDevice& on_device) const;

  const Session* session_;
  DType dtype_;
  Shape shape_;
  std::optional<Tensor> tensor_;
  std::shared_ptr<const Known> known_;
  InputSet sources_ = 0;
};

using Values = std::vector<Value>;

/// For an input that would otherwise be broadcast, or read in part. `name` is for the error.
void require_shape(const char* name, const Value& x, const Shape& shape);

/// The same integers. The run fails, as for a bad index, unless they are from 0 to `most`.
Value required_up_to(const Value& x, int64_t most);

/// Any of gpud's ops.
Value compute(const std::string& op, const Values& inputs,
              const std::vector<Attribute>& attributes = {});

/// Keeps the axes. With none, it changes nothing.
Value reduce(const std::string& op, const Value& x, const Shape& axes);

Value concat(const Values& parts, int64_t axis);
Value stack(Values parts, int64_t axis);
Value take(const Value& x, const Value& indices, int64_t axis);

/// x in a border of `value`, which has one element. A negative width takes elements away.
Value pad(Value x, const Shape& before, const Shape& after, const Value& value);

inline Value where(const Value& condition, const Value& a, const Value& b) {
  return compute("where", {condition, a, b});
}

inline Value clip(const Value& x, double least, double most) {
  return compute("minimum", {compute("maximum", {x, x.like(least)}), x.like(most)});
}

#define GPUD_OPERATOR(symbol, op)                                \
  inline Value operator symbol(const Value& a, const Value& b) { \
    return compute(op, {a, b});                                  \
  }                                                              \
  inline Value operator symbol(const Value& a, double b) {       \
    return a symbol a.like(b);                                   \
  }
GPUD_OPERATOR(+, "add")
GPUD_OPERATOR(-, "subtract")
GPUD_OPERATOR(*, "multiply")
GPUD_OPERATOR(/, "divide")
GPUD_OPERATOR(<, "less")
GPUD_OPERATOR(>, "greater")
GPUD_OPERATOR(<=, "less_equal")
GPUD_OPERATOR(>=, "greater_equal")
GPUD_OPERATOR(==, "equal")
GPUD_OPERATOR(!=, "not_equal")
GPUD_OPERATOR(&, "logical_and")
GPUD_OPERATOR(|, "logical_or")
#undef GPUD_OPERATOR

}  // namespace gpud::onnx
