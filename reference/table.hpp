#pragma once

// What each op means, from docs/operations.md, one element at a time. The references take valid
// calls only.

#include <cmath>
#include <map>

#include "reference/call.hpp"

namespace gpud::reference {

using References = std::map<std::string, std::function<Expected(const Call&)>>;

const References& all_references();

inline Expected result_of(const Call& call) {
  return all_references().at(call.name())(call);
}

// The parts of the table, each from the file of its name.
References image_references();
References model_references();
References movement_references();
References quantized_references();
References reduction_references();

// Likewise, in composed/.
References arrangement_references();
References contraction_references();
References layer_references();
References random_references();
References search_references();

/// The common type of the inputs, scalars included.
DType promoted(const std::vector<Array>& inputs);

inline DType as_float(DType dtype) {
  return is_float(dtype) ? dtype : DType::f32;
}

/// Its values as a device holds them once they have this dtype.
inline Array converted(const Array& x, DType dtype) {
  return cast(x, dtype).array;
}

/// The array broadcasts to the index.
inline Real element(const Array& array, const Shape& index) {
  return array.values[position(array.shape, index)];
}

/// Within a few dozen roundings of `magnitude`, as after a short formula.
inline Estimate roughly(Real value, Real magnitude, DType dtype) {
  return {value, 32 * working_roundoff(dtype) * std::abs(magnitude) + least_normal(dtype)};
}

/// An index that is negative counts from the end.
inline int64_t from_front(Real index, int64_t extent) {
  return static_cast<int64_t>(index) + (index < 0 ? extent : 0);
}

Expected tabulate(DType dtype, const Shape& shape,
                  const std::function<Estimate(const Shape& index)>& at);

/// The elements that differ only in their index along some axes, in row-major order.
using Line = std::vector<Real>;
using LineFunction = std::function<std::vector<Estimate>(const Line&)>;

/// Replaces each line of x by what `function` gives. `shape` differs from x's only along `axes`.
Expected map_lines(const Array& x, const Shape& axes, DType dtype, const Shape& shape,
                   const LineFunction& function);

Estimate mean_of(const Line& line, DType dtype);

/// The sum of squared deviations from `centre`, over `divisor`.
Estimate spread_of(const Line& line, const Estimate& centre, Real divisor, DType dtype);

}  // namespace gpud::reference
