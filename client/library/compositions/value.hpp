#pragma once

#include "client/library/session/operations.hpp"

namespace gpud::core::client {

/// A tensor within a composition. In a dry run it has a dtype and a shape, and nothing is sent.
///
/// Asking for either ties a recording to the answer, as it does for a user's own code.
class Value {
 public:
  Value(Tensor tensor, bool is_dry) : tensor_(std::move(tensor)), is_dry_(is_dry) {}

  const Tensor& tensor() const { return tensor_; }
  bool is_dry() const { return is_dry_; }
  bool is_scalar() const { return tensor_.scalar.has_value(); }

  DType dtype() const { return tensor_.reveal(Example::dtype).dtype; }
  bool is_float() const { return info(dtype()).category == Category::floating; }
  size_t rank() const { return tensor_.reveal(Example::rank).rank(); }
  const Dims& shape() const { return tensor_.reveal(Example::shape).shape; }
  int64_t extent(size_t axis) const {
    return tensor_.reveal(Example::rank | Example::extent(axis)).shape[axis];
  }

  /// A scalar of the same session.
  Value number(const Number& value) const;

  /// 0, 1, 2 and so on, as i32.
  Value counting(int64_t count) const;

  Value zeros(DType dtype, const Dims& shape) const;

  /// i64, unless the device lacks it.
  DType index_dtype() const;

  /// Itself, if it is a tensor of that dtype.
  Value as(DType dtype) const;

  Value reshaped(const Dims& shape) const { return viewed({ViewChange::Kind::reshape, shape}); }
  Value flattened() const { return reshaped({element_count(shape())}); }
  Value permuted(const Dims& axes) const { return viewed({ViewChange::Kind::permute, axes}); }
  Value broadcast(const Dims& shape) const { return viewed({ViewChange::Kind::broadcast, shape}); }
  Value expanded(int64_t axis) const { return viewed({ViewChange::Kind::expand_dims, {axis}}); }
  Value squeezed(int64_t axis) const { return viewed({ViewChange::Kind::squeeze, {axis}}); }
  Value sliced(size_t axis, int64_t start, int64_t stop = INT64_MAX, int64_t step = 1) const {
    return viewed({ViewChange::Kind::slice, {static_cast<int64_t>(axis), start, stop, step}});
  }
  Value reversed(size_t axis) const { return sliced(axis, -1, INT64_MIN, -1); }
  Value with_axis_moved(size_t from, size_t to) const;

  /// A vector, with so many axes of 1 after its own.
  Value as_column(size_t more_axes) const;

  /// Adds to the elements that it views, which the composition has made.
  void add_in_place(const Value& terms) const;

  /// The integers of a short vector, at the cost of a round trip. A dry run gives zeros.
  Dims read() const;

 private:
  Value viewed(const ViewChange& change) const;

  Tensor tensor_;
  bool is_dry_;
};

Value apply(Op op, const std::vector<Value>& inputs, std::vector<Attribute> attributes = {});

Attribute along(size_t axis);

/// For i32 indices that are known to be good. A scatter drops those of -1.
Attribute unchecked();

Value where(const Value& condition, const Value& a, const Value& b);
Value clipped(const Value& x, double least, double most);

// A number on the right is an integer where it is whole, so that it keeps an integer's dtype.
#define GPUD_OPERATORS(ROW) \
  ROW(+, add)               \
  ROW(-, subtract)          \
  ROW(*, multiply)          \
  ROW(/, divide)            \
  ROW(<, less)              \
  ROW(<=, less_equal)       \
  ROW(>, greater) ROW(==, equal) ROW(!=, not_equal) ROW(&, logical_and) ROW(|, logical_or)
#define GPUD_ROW(symbol, op)                             \
  Value operator symbol(const Value& a, const Value& b); \
  Value operator symbol(const Value& a, double b);
GPUD_OPERATORS(GPUD_ROW)
#undef GPUD_ROW

}  // namespace gpud::core::client
