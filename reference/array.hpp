#pragma once

// Tensors and ops on the host, in long double. Nothing here comes from the kernels or the library,
// of whose header only the plain types are used: even the 16-bit formats are worked out anew.

#include <gpud/gpud.hpp>

#include <functional>
#include <random>

namespace gpud::reference {

/// Holds every f64 exactly, and on 64-bit x86 and Arm every i64.
using Real = long double;

struct Array {
  DType dtype;
  Shape shape;
  std::vector<Real> values;  // row-major
  bool is_scalar = false;    // if so, `dtype` is only its kind: f64, i64 or bool
};

struct Estimate {
  Real value = 0;
  Real slack = 0;
};

/// What an op must give, and how far off each element may be before it is rounded to its dtype.
struct Expected {
  /// A slack that is not finite counts as none.
  void append(const Estimate& element);

  Array array;
  std::vector<Real> slack;  // empty if there is none
};

size_t bytes_of(DType dtype);
const char* label_of(DType dtype);
bool is_float(DType dtype);
bool is_unsigned(DType dtype);

/// An integer's low 64 bits, and the value that an integer dtype keeps of them.
uint64_t word_of(Real integer);
Real wrap(uint64_t word, DType dtype);

int64_t count_of(const Shape& shape);
Shape broadcast(Shape a, Shape b);

/// The row-major position in `shape` of an index into something that it broadcasts to.
size_t position(const Shape& shape, const Shape& index);

/// Half the distance from 1 to the next value; 0 for integers.
Real unit_roundoff(DType dtype);

/// That of the type that `dtype` is computed in: f64, or else f32.
Real working_roundoff(DType dtype);

/// In that type too. Devices may flush anything smaller to zero.
Real least_normal(DType dtype);

/// Relative to the sum of the terms' magnitudes. Rounding errors add up like a random walk, so the
/// bound grows with the root of their number.
Real summing_error(Real terms, DType dtype);

/// A sum of products: exact for integers, which wrap, and with an error bound for floats.
class Total {
 public:
  explicit Total(DType dtype) : dtype_(dtype), is_float_(is_float(dtype)) {}

  void add(Real a, Real b = 1);
  Estimate stored_as(DType dtype) const;

 private:
  DType dtype_;
  bool is_float_;
  Real terms_ = 0, value_ = 0, magnitude_ = 0;
  uint64_t word_ = 0;
};

/// As astype defines it, for a value of the type `from`.
Real convert_value(Real value, DType from, DType to);

void encode(DType dtype, Real value, char* bytes);
Real decode(DType dtype, const char* bytes);

/// The same for all the elements.
std::vector<char> encode(const Array& array);
Array decode(DType dtype, const Shape& shape, const std::vector<char>& bytes);

/// Floats in (-1, 1), or small integers.
Array random_array(DType dtype, const Shape& shape, std::mt19937& random);

/// Zeros, ties, limits, infinities and NaN, as far as the dtype has them.
Array edge_values(DType dtype);

/// Calls `visit` with each index of the shape, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit);

Expected cast(const Array& x, DType dtype);
Expected add(const Array& a, const Array& b, DType dtype);
Expected sum(const Array& x, const Shape& axes, bool keepdims, DType dtype);
Expected matmul(const Array& a, const Array& b, DType operand_dtype, DType dtype);

/// The first difference, or "none".
std::string difference(const Array& actual, const Expected& expected);

}  // namespace gpud::reference
