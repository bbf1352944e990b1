#pragma once

// Tensors and ops on the host, in more than double precision. Nothing here comes from the product:
// even the 16-bit formats are worked out from their definitions.

#include <gpud/gpud.hpp>

#include <functional>
#include <random>

namespace gpud::test {

/// Holds every f64 and every i64 exactly.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

struct Array {
  DType dtype;
  Shape shape;
  std::vector<Real> values;  // row-major
};

/// What an op must give, and how far off each element may be before it is rounded to its dtype.
struct Expected {
  Array array;
  std::vector<Real> slack;  // empty if there is none
};

bool is_float(DType dtype);
int64_t count_of(const Shape& shape);

/// Half the distance from 1 to the next value; 0 for integers.
Real unit_roundoff(DType dtype);

/// As astype defines it, for a value of the type `from`.
Real convert_value(Real value, DType from, DType to);

void encode(DType dtype, Real value, char* bytes);
Real decode(DType dtype, const char* bytes);

/// Floats in (-1, 1), or small integers.
Array random_array(DType dtype, const Shape& shape, std::mt19937& random);

/// Zeros, ties, limits, infinities and NaN, as far as the dtype has them.
Array edge_values(DType dtype);

/// Calls `visit` with each index of the shape, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit);

namespace reference {

Expected astype(const Array& x, DType dtype);
Expected add(const Array& a, const Array& b, DType dtype);
Expected sum(const Array& x, const Shape& axes, bool keepdims, DType dtype);
Expected matmul(const Array& a, const Array& b, DType operand_dtype, DType dtype);

}  // namespace reference

/// The first difference, or "none".
std::string difference(const Array& actual, const Expected& expected);

}  // namespace gpud::test
