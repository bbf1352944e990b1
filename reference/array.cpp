#include "reference/array.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "reference/blocks.hpp"

namespace gpud::reference {
namespace {

constexpr Real infinity = std::numeric_limits<Real>::infinity();

/// An IEEE 754 binary format.
struct Format {
  explicit Format(DType dtype)
      : bits(8 * static_cast<int>(bytes_of(dtype))),
        fraction_bits(dtype == DType::f16    ? 10
                      : dtype == DType::bf16 ? 7
                      : dtype == DType::f32  ? 23
                                             : 52),
        bias((1 << (bits - fraction_bits - 2)) - 1) {}

  int exponent_of(Real value) const {
    return std::max(value == 0 ? -bias : std::ilogb(value), 1 - bias);
  }
  Real largest() const { return std::ldexp(2 - std::ldexp(1.0L, -fraction_bits), bias); }

  Real round(Real value) const {
    if (!std::isfinite(value)) return value;
    const Real step = std::ldexp(1.0L, exponent_of(value) - fraction_bits);
    const Real nearest = std::nearbyint(value / step) * step;
    return std::abs(nearest) > largest() ? std::copysign(infinity, value) : nearest;
  }

  uint64_t encode(Real value) const {
    const uint64_t sign = std::signbit(value) ? uint64_t{1} << (bits - 1) : 0;
    const uint64_t top = static_cast<uint64_t>(2 * bias + 1) << fraction_bits;
    if (std::isnan(value)) return top | uint64_t{1} << (fraction_bits - 1);
    if (std::isinf(value)) return sign | top;
    const int exponent = exponent_of(value);
    const auto significand =
        static_cast<uint64_t>(std::ldexp(std::abs(value), fraction_bits - exponent));
    return sign | ((static_cast<uint64_t>(exponent + bias - 1) << fraction_bits) + significand);
  }

  Real decode(uint64_t word) const {
    const uint64_t one = uint64_t{1} << fraction_bits;
    const auto field = static_cast<int>(word >> fraction_bits & (2 * bias + 1));
    const Real significand = static_cast<Real>(word % one + (field > 0 ? one : 0));
    Real magnitude = std::ldexp(significand, std::max(field, 1) - bias - fraction_bits);
    if (field == 2 * bias + 1) magnitude = word % one == 0 ? infinity : NAN;
    return (word >> (bits - 1) & 1) != 0 ? -magnitude : magnitude;
  }

  int bits, fraction_bits, bias;
};

struct Plain {
  DType dtype;
  const char* label;
  size_t bytes;
};

const Plain& plain_of(DType dtype) {
  using enum DType;
  static constexpr auto all = std::to_array<Plain>({{f32, "f32", 4},
                                                    {f16, "f16", 2},
                                                    {bf16, "bf16", 2},
                                                    {f64, "f64", 8},
                                                    {i8, "i8", 1},
                                                    {i16, "i16", 2},
                                                    {i32, "i32", 4},
                                                    {i64, "i64", 8},
                                                    {u8, "u8", 1},
                                                    {u16, "u16", 2},
                                                    {u32, "u32", 4},
                                                    {u64, "u64", 8},
                                                    {boolean, "bool", 1}});
  return *std::ranges::find(all, dtype, &Plain::dtype);
}

}  // namespace

Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t i = 1; i <= b.size(); ++i) {
    if (a[a.size() - i] == 1) a[a.size() - i] = b[b.size() - i];
  }
  return a;
}

size_t position(const Shape& shape, const Shape& index) {
  int64_t at = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    at = at * shape[axis] + (shape[axis] == 1 ? 0 : index[index.size() - shape.size() + axis]);
  }
  return at;
}

size_t bytes_of(DType dtype) {
  if (has_blocks(dtype)) return bytes_in_block(dtype);
  return plain_of(dtype).bytes;
}

const char* label_of(DType dtype) {
  if (has_blocks(dtype)) return label_of_blocks(dtype);
  return plain_of(dtype).label;
}

bool is_unsigned(DType dtype) {
  return label_of(dtype)[0] == 'u';
}

Real wrap(uint64_t word, DType dtype) {
  const auto spare = static_cast<int>(64 - 8 * bytes_of(dtype));
  if (is_unsigned(dtype)) return static_cast<Real>(word << spare >> spare);
  return static_cast<Real>(static_cast<int64_t>(word << spare) >> spare);
}

uint64_t word_of(Real integer) {
  return integer < 0 ? static_cast<uint64_t>(static_cast<int64_t>(integer))
                     : static_cast<uint64_t>(integer);
}

bool is_float(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16 || dtype == DType::f64;
}

int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Real unit_roundoff(DType dtype) {
  return is_float(dtype) ? std::ldexp(1.0L, -Format(dtype).fraction_bits - 1) : 0;
}

Real working_roundoff(DType dtype) {
  return unit_roundoff(dtype == DType::f64 ? dtype : DType::f32);
}

Real least_normal(DType dtype) {
  return dtype == DType::f64 ? 0x1p-1022L : 0x1p-126L;
}

Real summing_error(Real terms, DType dtype) {
  return 2 * std::sqrt(terms) * working_roundoff(dtype);
}

void Expected::append(const Estimate& element) {
  array.values.push_back(element.value);
  slack.push_back(std::isfinite(element.slack) ? element.slack : 0);
}

void Total::add(Real a, Real b) {
  ++terms_;
  if (is_float_) {
    value_ += a * b;
    magnitude_ += std::abs(a * b);
  } else {
    word_ += word_of(a) * word_of(b);
  }
}

Estimate Total::stored_as(DType dtype) const {
  if (is_float_) return {value_, summing_error(terms_, dtype_) * magnitude_};
  const Real wrapped = wrap(word_, bytes_of(dtype_) >= 4 ? dtype_ : DType::i32);
  return {convert_value(wrapped, DType::i64, dtype)};
}

Real convert_value(Real value, DType from, DType to) {
  if (to == DType::boolean) return value != 0 ? 1 : 0;
  if (is_float(to)) return Format(to).round(value);
  if (std::isnan(value)) return 0;
  const Real half = std::ldexp(1.0L, bytes_of(to) == 8 ? 63 : 31);
  const Real least = is_unsigned(to) && bytes_of(to) >= 4 ? 0 : -half;
  const Real most = least + 2 * half - 1;
  return wrap(word_of(is_float(from) ? std::clamp(std::trunc(value), least, most) : value), to);
}

void encode(DType dtype, Real value, char* bytes) {
  const uint64_t word = is_float(dtype) ? Format(dtype).encode(value) : word_of(value);
  std::memcpy(bytes, &word, bytes_of(dtype));
}

Real decode(DType dtype, const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, bytes_of(dtype));
  return is_float(dtype) ? Format(dtype).decode(word) : wrap(word, dtype);
}

std::vector<char> encode(const Array& array) {
  if (has_blocks(array.dtype)) return encode({DType::u8, {}, array.values});
  const size_t size = bytes_of(array.dtype);
  std::vector<char> bytes(array.values.size() * size);
  for (size_t i = 0; i < array.values.size(); ++i)
    encode(array.dtype, array.values[i], &bytes[i * size]);
  return bytes;
}

Array decode(DType dtype, const Shape& shape, const std::vector<char>& bytes) {
  if (has_blocks(dtype)) return {dtype, shape, decode(DType::u8, {}, bytes).values};
  Array array{dtype, shape, {}};
  for (size_t at = 0; at < bytes.size(); at += bytes_of(dtype))
    array.values.push_back(decode(dtype, &bytes[at]));
  return array;
}

Array random_array(DType dtype, const Shape& shape, std::mt19937& random) {
  if (has_blocks(dtype)) return random_blocks(dtype, shape, random);
  Array array{dtype, shape, std::vector<Real>(count_of(shape))};
  for (Real& value : array.values) {
    const double unit = std::uniform_real_distribution(-1.0, 1.0)(random);
    const Real whole = std::trunc(unit * (dtype == DType::boolean ? 2 : 100));
    // Wrapped, the negative ones would be too large for the ops that convert to floats.
    const bool is_wide_unsigned = is_unsigned(dtype) && bytes_of(dtype) > 1;
    value = convert_value(is_float(dtype)    ? unit
                          : is_wide_unsigned ? std::abs(whole)
                                             : whole,
                          DType::f64, dtype);
  }
  return array;
}

Array edge_values(DType dtype) {
  std::vector<Real> magnitudes{0,     0.5,   1,     1.5,   2.5,    127,      128,
                               255,   256,   257,   2049,  2051,   65504,    65519,
                               65520, 1e-7L, 6e-5L, 1e30L, 1e300L, infinity, NAN};
  for (const int exponent : {8, 11, 24}) {
    // A tie, and just past one, which rounding twice would get wrong.
    const Real tie = 1 + std::ldexp(1.0L, -exponent);
    for (const Real scale : {1.0L, 0x1p30L, 0x1p62L}) {
      magnitudes.insert(magnitudes.end(), {tie * scale, (tie + 0x1p-30L) * scale});
    }
  }
  for (const Real power : {0x1p15L, 0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L})
    magnitudes.insert(magnitudes.end(), {power - 1, power});
  magnitudes.insert(magnitudes.end(), {0x1p-24L, 0x1p-25L, 0x3p-25L});

  Array array{dtype, {}, {}};
  for (const Real magnitude : magnitudes) {
    for (const Real value : {magnitude, -magnitude})
      array.values.push_back(convert_value(value, DType::f64, dtype));
  }
  array.shape = {std::ssize(array.values)};
  return array;
}

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index(shape.size());
  for (int64_t left = count_of(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

Expected cast(const Array& x, DType dtype) {
  Array result{dtype, x.shape, x.values};
  for (Real& value : result.values) value = convert_value(value, x.dtype, dtype);
  return {result, {}};
}

Expected add(const Array& a, const Array& b, DType dtype) {
  Array result{dtype, broadcast(a.shape, b.shape), {}};
  for_each_index(result.shape, [&](const Shape& index) {
    const Real x = convert_value(a.values[position(a.shape, index)], a.dtype, dtype);
    const Real y = convert_value(b.values[position(b.shape, index)], b.dtype, dtype);
    // Rounding to Real first would be rounding twice, which only f64 is wide enough to show.
    const Real total =
        dtype == DType::f64 ? static_cast<double>(x) + static_cast<double>(y) : x + y;
    result.values.push_back(is_float(dtype) ? total : wrap(word_of(x) + word_of(y), dtype));
  });
  return {result, {}};
}

Expected sum(const Array& x, const Shape& axes, bool keepdims, DType dtype) {
  Shape kept = x.shape;
  Expected expected{{dtype, {}, {}}, {}};
  for (int64_t axis = 0; axis < std::ssize(kept); ++axis) {
    const bool folded =
        std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(kept)) > 0;
    if (folded) kept[axis] = 1;
    if (!folded || keepdims) expected.array.shape.push_back(kept[axis]);
  }
  std::vector totals(count_of(kept), Total(dtype));
  size_t next = 0;
  for_each_index(x.shape,
                 [&](const Shape& index) { totals[position(kept, index)].add(x.values[next++]); });
  for (const Total& total : totals) expected.append(total.stored_as(dtype));
  return expected;
}

Expected matmul(const Array& a, const Array& b, DType operand_dtype, DType dtype) {
  Array left = cast(a, operand_dtype).array;
  Array right = cast(b, operand_dtype).array;
  if (a.shape.size() == 1) left.shape.insert(left.shape.begin(), 1);
  if (b.shape.size() == 1) right.shape.push_back(1);
  const Shape a_batch(left.shape.begin(), left.shape.end() - 2);
  const Shape b_batch(right.shape.begin(), right.shape.end() - 2);
  const int64_t m = left.shape[a_batch.size()];
  const int64_t depth = left.shape.back();
  const int64_t n = right.shape.back();

  Expected expected{{dtype, broadcast(a_batch, b_batch), {}}, {}};
  for_each_index(expected.array.shape, [&](const Shape& batch) {
    const Real* rows = left.values.data() + position(a_batch, batch) * m * depth;
    const Real* columns = right.values.data() + position(b_batch, batch) * depth * n;
    for (int64_t i = 0; i < m * n; ++i) {
      Total total(operand_dtype);
      for (int64_t k = 0; k < depth; ++k)
        total.add(rows[i / n * depth + k], columns[k * n + i % n]);
      expected.append(total.stored_as(dtype));
    }
  });
  if (a.shape.size() > 1) expected.array.shape.push_back(m);
  if (b.shape.size() > 1) expected.array.shape.push_back(n);
  return expected;
}

std::string difference(const Array& actual, const Expected& expected) {
  const Array& wanted = expected.array;
  if (actual.dtype != wanted.dtype) return std::string("the dtype is ") + label_of(actual.dtype);
  if (actual.shape != wanted.shape) return "the shape differs";
  for (size_t i = 0; i < actual.values.size(); ++i) {
    const Real slack = expected.slack.empty() ? 0 : expected.slack[i];
    const auto stored = [&](Real value) {
      return is_float(wanted.dtype) ? Format(wanted.dtype).round(value) : value;
    };
    const Real value = actual.values[i];
    const Real goal = wanted.values[i];
    if (std::isnan(goal) ? std::isnan(value)
                         : stored(goal - slack) <= value && value <= stored(goal + slack))
      continue;
    std::ostringstream out;
    out << std::setprecision(is_float(wanted.dtype) && wanted.dtype != DType::f64 ? 9 : 20)
        << "element " << i << " is " << value << ", not " << goal << " within " << slack;
    return out.str();
  }
  return "none";
}

}  // namespace gpud::reference
