#include <cmath>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

Expected full(const Call& call) {
  const Array value = converted(call.inputs[0], call.dtype_or(promoted(call.inputs)));
  return tabulate(value.dtype, call.list("shape"),
                  [&](const Shape& index) { return Estimate{element(value, index)}; });
}

Expected arange(const Call& call) {
  const DType dtype = call.dtype_or(promoted(call.inputs));
  const Real start = call.inputs[0].values[0];
  const Real step = call.inputs[2].values[0];
  // For floats the quotient is rounded to f64, as in NumPy.
  const Real quotient = (call.inputs[1].values[0] - start) / step;
  const auto count =
      static_cast<double>(std::ceil(is_float(dtype) ? static_cast<double>(quotient) : quotient));
  return tabulate(dtype, {static_cast<int64_t>(std::max(count, 0.0))}, [&](const Shape& index) {
    const Real travelled = static_cast<Real>(index[0]) * step;
    if (!is_float(dtype)) return Estimate{convert_value(start + travelled, DType::i64, dtype)};
    return Estimate{start + travelled,
                    3 * working_roundoff(dtype) * (std::abs(start) + std::abs(travelled))};
  });
}

Expected concat(const Call& call) {
  const DType dtype = call.dtype_or(promoted(call.inputs));
  const size_t axis = call.axis(0);
  Shape shape = call.inputs[0].shape;
  shape[axis] = 0;
  for (const Array& input : call.inputs) shape[axis] += input.shape[axis];
  return tabulate(dtype, shape, [&](Shape index) {
    auto input = call.inputs.begin();
    for (; index[axis] >= input->shape[axis]; ++input) index[axis] -= input->shape[axis];
    return Estimate{convert_value(element(*input, index), input->dtype, dtype)};
  });
}

Expected pad(const Call& call) {
  const Array& x = call.inputs[0];
  const auto widths = [&](const char* name) {
    Shape list = call.list(name);
    list.insert(list.begin(), x.shape.size() - list.size(), 0);
    return list;
  };
  const Shape before = widths("before");
  const Shape after = widths("after");
  const Real border = call.inputs.size() > 1 ? converted(call.inputs[1], x.dtype).values[0] : 0;
  Shape shape = x.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  return tabulate(x.dtype, shape, [&](Shape index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] -= before[axis];
      if (index[axis] < 0 || index[axis] >= x.shape[axis]) return Estimate{border};
    }
    return Estimate{element(x, index)};
  });
}

Expected take(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& indices = call.inputs[1];
  const auto axis = static_cast<int64_t>(call.axis(0));
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return tabulate(x.dtype, shape, [&](Shape index) {
    const auto first = index.begin() + axis;
    const auto last = first + std::ssize(indices.shape);
    const int64_t chosen = from_front(element(indices, Shape(first, last)), x.shape[axis]);
    index.insert(index.erase(first, last), chosen);
    return Estimate{element(x, index)};
  });
}

Expected take_along_axis(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& indices = call.inputs[1];
  const size_t axis = call.axis(-1);
  Shape others = x.shape;
  others[axis] = 1;
  return tabulate(x.dtype, broadcast(others, indices.shape), [&](Shape index) {
    index[axis] = from_front(element(indices, index), x.shape[axis]);
    return Estimate{element(x, index)};
  });
}

Expected index_copy(const Call& call) {
  Array result = call.inputs[0];
  const Array& source = call.inputs[2];
  const size_t axis = call.axis(0);
  for_each_index(source.shape, [&](const Shape& index) {
    Shape target = index;
    target[axis] = from_front(call.inputs[1].values[index[axis]], result.shape[axis]);
    result.values[position(result.shape, target)] = element(source, index);
  });
  return {result, {}};
}

Expected index_add(const Call& call) {
  const Array& x = call.inputs[0];
  const Array& source = call.inputs[2];
  const size_t axis = call.axis(0);
  std::vector totals(x.values.size(), Total(x.dtype));
  for (size_t at = 0; at < totals.size(); ++at) totals[at].add(x.values[at]);
  for_each_index(source.shape, [&](const Shape& index) {
    Shape target = index;
    target[axis] = from_front(call.inputs[1].values[index[axis]], x.shape[axis]);
    totals[position(x.shape, target)].add(element(source, index));
  });
  return tabulate(x.dtype, x.shape, [&](const Shape& index) {
    return totals[position(x.shape, index)].stored_as(x.dtype);
  });
}

Expected conversion(const Call& call) {
  return cast(call.inputs[0], call.dtype_or(promoted(call.inputs)));
}

}  // namespace

References movement_references() {
  return {{"copy", conversion},
          {"astype", conversion},
          {"full", full},
          {"arange", arange},
          {"concat", concat},
          {"pad", pad},
          {"take", take},
          {"take_along_axis", take_along_axis},
          {"index_copy", index_copy},
          {"index_add", index_add}};
}

}  // namespace gpud::reference
