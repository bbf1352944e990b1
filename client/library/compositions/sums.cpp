// Sums, differences and sums of products.

#include <algorithm>

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

Value deviation(const Arguments& given) {
  return apply(Op::sqrt, {apply(Op::var, given.inputs, given.attributes.items)});
}

Value nonzero_count(const Arguments& given) {
  std::vector<Attribute> attributes = given.attributes.items;
  attributes.push_back(dtype_attribute(given[0].index_dtype()));
  return apply(Op::sum, {given[0].as(DType::boolean)}, attributes);
}

Value differences(const Arguments& given) {
  const size_t axis = given.attributes.axis(given[0].rank(), -1);
  const int64_t order = given.attributes.integer(AttributeKey::n, 1);
  if (order < 0) fail(ErrorKind::invalid, "the order cannot be ", order);
  if (order == 0) return apply(Op::copy, {given[0]});
  const Op op = given[0].dtype() == DType::boolean ? Op::not_equal : Op::subtract;
  Value x = given[0];
  for (int64_t left = order > 1 ? std::min(order, x.extent(axis) + 1) : 1; left > 0; --left)
    x = apply(op, {x.sliced(axis, 1), x.sliced(axis, 0, -1)});
  return x;
}

/// x with these axes last, in their order.
Value with_last(const Value& x, const Dims& axes) {
  Dims last;
  for (const int64_t axis : axes)
    last.push_back(static_cast<int64_t>(resolve_axis(axis, x.rank())));
  Dims order;
  for (int64_t axis = 0; axis < static_cast<int64_t>(x.rank()); ++axis) {
    if (std::find(last.begin(), last.end(), axis) == last.end()) order.push_back(axis);
  }
  Dims::require_rank(order.size() + last.size());
  for (const int64_t axis : last) order.push_back(axis);
  return x.permuted(order);
}

Value vector_products(const Arguments& given) {
  const Dims axis{given.attributes.integer(AttributeKey::axis, -1)};
  const Value rows = with_last(given[0], axis).expanded(-2);
  return apply(Op::matmul, {rows, with_last(given[1], axis).expanded(-1)})
      .squeezed(-1)
      .squeezed(-1);
}

Value contraction(const Arguments& given) {
  const Dims axes = given.attributes.list(AttributeKey::axis, Dims{});
  const Dims other_axes = given.attributes.list(AttributeKey::other_axis, Dims{});
  const Value a = with_last(given[0], axes);
  const Value b = with_last(given[1], other_axes);
  const auto summed = [](const Value& x, size_t count) {
    return Dims::from(x.shape().end() - count, count);
  };
  const Dims shared = summed(a, axes.size());
  if (shared != summed(b, other_axes.size()))
    fail(ErrorKind::invalid, "the extents ", shared, " and ", summed(b, other_axes.size()),
         " differ");

  const auto as_rows = [&](const Value& x) {
    return x.reshaped(
        {element_count(x.shape().without_last(shared.size())), element_count(shared)});
  };
  Dims::require_rank(a.rank() + b.rank() - 2 * shared.size());
  Dims shape = a.shape().without_last(shared.size());
  for (const int64_t extent : b.shape().without_last(shared.size())) shape.push_back(extent);
  return apply(Op::matmul, {as_rows(a), as_rows(b).permuted({1, 0})}).reshaped(shape);
}

// Each term's place in the flattened x is its own, but for the axis.
Value scattered_sums(const Arguments& given) {
  const Value& x = given[0];
  const Dims& shape = x.shape();
  const Dims part = given[1].shape();
  const size_t axis = given.attributes.axis(shape.size(), 0);
  bool fits = part.size() == shape.size() && given[2].shape() == part;
  for (size_t other = 0; fits && other < shape.size(); ++other)
    fits = other == axis || part[other] <= shape[other];
  if (!fits) {
    fail(ErrorKind::invalid, "indices of shape ", part, " and terms of shape ", given[2].shape(),
         " do not suit shape ", shape);
  }
  if (shape.size() == 1) return apply(Op::index_add, given.inputs);
  const Dims strides = contiguous_view(x.dtype(), shape).strides;
  const auto steps = [&](size_t of, int64_t count) {
    return x.counting(count) * x.number(strides[of]);
  };
  Value places = apply(Op::take, {steps(axis, shape[axis]), given[1]});
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis)
      places = places + steps(other, part[other]).as_column(shape.size() - 1 - other);
  }
  return apply(Op::index_add, {x.flattened(), places.flattened(), given[2].flattened()},
               {unchecked()})
      .reshaped(shape);
}

}  // namespace

std::vector<Composition> sum_compositions() {
  return {
      {"std", 1, "axis keepdims correction", of_floats<deviation>},
      {"count_nonzero", 1, "axis keepdims", nonzero_count},
      {"diff", 1, "axis n", differences},
      {"vecdot", 2, "axis", vector_products},
      {"tensordot", 2, "axis other_axis", contraction},
      {"scatter_add", 3, "axis", scattered_sums, 0, {InputRole::value, InputRole::index}},
  };
}

}  // namespace gpud::core::client
