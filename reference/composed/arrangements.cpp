// Ops that make a pattern, or move elements by one.

#include <algorithm>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

/// For a place along an axis of the result, the one along that axis of the input.
using Source = std::function<int64_t(size_t axis, int64_t place)>;

Expected rearranged(const Array& x, const Shape& shape, const Source& source) {
  return tabulate(x.dtype, shape, [&](Shape index) {
    for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = source(axis, index[axis]);
    return Estimate{element(x, index)};
  });
}

int64_t wrapped(int64_t place, int64_t length) {
  return (place % length + length) % length;
}

int64_t reflected(int64_t place, int64_t length) {
  return length - 1 - std::abs(length - 1 - std::abs(place));
}

int64_t clamped(int64_t place, int64_t length) {
  return std::clamp<int64_t>(place, 0, length - 1);
}

Shape with_leading(Shape list, size_t size, int64_t value) {
  list.insert(list.begin(), size - std::min(size, list.size()), value);
  return list;
}

/// It takes one shift for each axis that is named.
Expected roll(const Call& call) {
  const Array& x = call.inputs[0];
  Shape shifts(x.shape.size());
  for (size_t i = 0; const int64_t axis : call.list("axis"))
    shifts[from_front(axis, std::ssize(shifts))] += call.list("shift").at(i++);
  return rearranged(x, x.shape, [&](size_t axis, int64_t place) {
    return wrapped(place - shifts[axis], x.shape[axis]);
  });
}

Expected tile(const Call& call) {
  Array x = call.inputs[0];
  Shape shape = with_leading(call.list("repetitions"), x.shape.size(), 1);
  x.shape = with_leading(x.shape, shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= x.shape[axis];
  return rearranged(x, shape, [&](size_t axis, int64_t place) { return place % x.shape[axis]; });
}

template <int64_t (*inside)(int64_t place, int64_t length)>
Expected bordered(const Call& call) {
  const Array& x = call.inputs[0];
  const Shape before = with_leading(call.list("before"), x.shape.size(), 0);
  Shape shape = with_leading(call.list("after"), x.shape.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + x.shape[axis];
  return rearranged(x, shape, [&](size_t axis, int64_t place) {
    return inside(place - before[axis], x.shape[axis]);
  });
}

Expected repeat(const Call& call) {
  const Array& x = call.inputs[0];
  const size_t along = call.axis(0);
  Shape sources;
  for (int64_t place = 0; place < x.shape[along]; ++place)
    sources.insert(sources.end(), static_cast<size_t>(element(call.inputs[1], {place})), place);
  Shape shape = x.shape;
  shape[along] = std::ssize(sources);
  return rearranged(
      x, shape, [&](size_t axis, int64_t place) { return axis == along ? sources[place] : place; });
}

/// The `length` elements from `first` on, along one axis.
Array part_of(const Array& x, size_t along, int64_t first, int64_t length) {
  Shape shape = x.shape;
  shape[along] = length;
  const auto source = [&](size_t axis, int64_t place) {
    return place + (axis == along ? first : 0);
  };
  return rearranged(x, shape, source).array;
}

Expected differences(const Call& call) {
  const size_t axis = call.axis(-1);
  Expected result{call.inputs[0], {}};
  for (int64_t left = call.integer("n", 1); left > 0; --left) {
    const Array x = converted(result.array, result.array.dtype);
    const int64_t length = x.shape[axis] - 1;
    result = result_of({x.dtype == DType::boolean ? "not_equal" : "subtract",
                        {part_of(x, axis, 1, length), part_of(x, axis, 0, length)},
                        {}});
  }
  return result;
}

Expected gated(const Call& call) {
  const Array x = converted(call.inputs[0], as_float(call.inputs[0].dtype));
  const size_t axis = call.axis(-1);
  const int64_t half = x.shape[axis] / 2;
  const Array values = part_of(x, axis, 0, half);
  const Array gates = part_of(x, axis, half, half);
  return tabulate(x.dtype, values.shape, [&](const Shape& index) {
    const Real value = element(values, index);
    return roughly(value / (1 + std::exp(-element(gates, index))), value, x.dtype);
  });
}

/// x where `Keeps` holds of an element's diagonal and the attribute `k`, and otherwise zero.
template <class Keeps>
Expected diagonals(const Call& call, const Array& x, const Shape& shape) {
  return tabulate(x.dtype, shape, [&](const Shape& index) {
    const bool is_kept = Keeps()(index.back() - index[index.size() - 2], call.integer("k"));
    return Estimate{is_kept ? element(x, index) : 0};
  });
}

template <class Keeps>
Expected triangle(const Call& call) {
  return diagonals<Keeps>(call, call.inputs[0], call.inputs[0].shape);
}

Expected eye(const Call& call) {
  return diagonals<std::equal_to<>>(call, converted(call.inputs[0], call.dtype_or(DType::f32)),
                                    call.list("shape"));
}

Expected linspace(const Call& call) {
  const DType dtype = call.dtype_or(DType::f32);
  const Real start = call.inputs[0].values[0];
  const Real stop = call.inputs[1].values[0];
  const int64_t steps = std::max<int64_t>(call.integer("size") - call.integer("endpoint", 1), 1);
  return tabulate(dtype, call.list("size"), [&](const Shape& index) {
    const Real value = start + (stop - start) * index[0] / steps;
    if (!is_float(dtype)) return Estimate{convert_value(std::floor(value), DType::f64, dtype)};
    return roughly(value, std::abs(start) + std::abs(stop), dtype);
  });
}

}  // namespace

References arrangement_references() {
  return {{"roll", roll},
          {"tile", tile},
          {"reflection_pad", bordered<reflected>},
          {"replication_pad", bordered<clamped>},
          {"circular_pad", bordered<wrapped>},
          {"repeat", repeat},
          {"diff", differences},
          {"glu", gated},
          {"tril", triangle<std::less_equal<>>},
          {"triu", triangle<std::greater_equal<>>},
          {"eye", eye},
          {"linspace", linspace}};
}

}  // namespace gpud::reference
