#include "known.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "base/os/compiler.hpp"

namespace gpud::onnx {
namespace {

template <class T>
using Arithmetic = std::map<std::string, T (*)(T, T)>;

/// Overflow wraps, as it does on a device.
template <class Operation>
int64_t wrapping(int64_t a, int64_t b) {
  return static_cast<int64_t>(Operation()(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
}

int64_t floor_of_ratio(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return wrapping<std::multiplies<>>(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// An op with one input ignores the second.
const Arithmetic<int64_t>& arithmetic_of(int64_t /*type*/) {
  static const Arithmetic<int64_t> table{
      {"add", wrapping<std::plus<>>},
      {"subtract", wrapping<std::minus<>>},
      {"multiply", wrapping<std::multiplies<>>},
      {"floor_divide", floor_of_ratio},
      {"remainder",
       [](int64_t a, int64_t b) {
         return b == 0 ? 0
                       : wrapping<std::minus<>>(
                             a, wrapping<std::multiplies<>>(floor_of_ratio(a, b), b));
       }},
      {"minimum", [](int64_t a, int64_t b) { return std::min(a, b); }},
      {"maximum", [](int64_t a, int64_t b) { return std::max(a, b); }},
      {"negative", [](int64_t a, int64_t) { return wrapping<std::minus<>>(0, a); }},
      {"abs", [](int64_t a, int64_t) { return a < 0 ? wrapping<std::minus<>>(0, a) : a; }}};
  return table;
}

const Arithmetic<double>& arithmetic_of(double /*type*/) {
  static const Arithmetic<double> table{
      {"add", [](double a, double b) { return a + b; }},
      {"subtract", [](double a, double b) { return a - b; }},
      {"multiply", [](double a, double b) { return a * b; }},
      {"divide", [](double a, double b) { return a / b; }},
      {"minimum", [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
      {"maximum", [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
      {"negative", [](double a, double) { return -a; }},
      {"abs", [](double a, double) { return std::abs(a); }},
      {"floor", [](double a, double) { return std::floor(a); }},
      {"ceil", [](double a, double) { return std::ceil(a); }},
      {"sqrt", [](double a, double) { return std::sqrt(a); }}};
  return table;
}

template <class Test, class T>
T holds(T a, T b) {
  return Test()(a, b) ? 1 : 0;
}

template <class T>
const Arithmetic<T>& tests_of() {
  static const Arithmetic<T> table{{"equal", holds<std::equal_to<>>},
                                   {"not_equal", holds<std::not_equal_to<>>},
                                   {"less", holds<std::less<>>},
                                   {"less_equal", holds<std::less_equal<>>},
                                   {"greater", holds<std::greater<>>},
                                   {"greater_equal", holds<std::greater_equal<>>},
                                   {"logical_and", holds<std::logical_and<>>},
                                   {"logical_or", holds<std::logical_or<>>},
                                   {"logical_not", [](T a, T) -> T { return a == 0 ? 1 : 0; }}};
  return table;
}

/// Of the first input that is not a condition.
size_t first_operand(const std::string& op) {
  return op == "where" ? 1 : 0;
}

/// The inputs have one shape.
template <class T>
std::optional<Known> apply_as(const std::string& op, const std::vector<Known>& inputs) {
  std::vector<T> results = inputs[first_operand(op)].values<T>();
  const std::vector<T> seconds = inputs.back().values<T>();
  const Known& model = inputs.back();
  if (op == "where") {
    const std::vector<double> conditions = inputs[0].values<double>();
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = conditions[i] != 0 ? results[i] : seconds[i];
    return Known::of(model.dtype, model.shape, results);
  }
  const bool is_test = tests_of<T>().count(op) > 0;
  const Arithmetic<T>& table = is_test ? tests_of<T>() : arithmetic_of(T());
  const auto found = table.find(op);
  if (found == table.end()) return std::nullopt;
  std::transform(results.begin(), results.end(), seconds.begin(), results.begin(), found->second);
  return Known::of(is_test ? DType::boolean : model.dtype, model.shape, results);
}

Shape without_first(const Shape& shape) {
  return {shape.begin() + 1, shape.end()};
}

}  // namespace

int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || core::product_overflows(count, extent, count))
      throw Error(GPUD_ERROR_INVALID, "a shape has a negative extent, or too many elements");
  }
  return count;
}

bool is_float(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16 || dtype == DType::f64;
}

std::optional<Shape> broadcast_of(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_of(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& extent = shape[a.size() - b.size() + i];
    if (extent == 1) extent = b[i];
    if (b[i] != extent && b[i] != 1) return std::nullopt;
  }
  return shape;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Known Known::as(DType other) const {
  const size_t count = bytes.size() / size_of(dtype);
  Known result{other, shape, std::vector<char>(count * size_of(other))};
  convert(dtype, bytes.data(), other, result.bytes.data(), count);
  return result;
}

Known Known::strided(int64_t first, const Shape& extents, const Shape& strides) const {
  Known result{dtype, extents, {}};
  const auto size = static_cast<int64_t>(size_of(dtype));
  for (int64_t position = 0, count = count_of(extents); position < count; ++position) {
    int64_t element = first;
    int64_t rest = position;
    for (size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
      element += rest % extents[axis] * strides[axis];
    const auto start = bytes.data() + element * size;
    result.bytes.insert(result.bytes.end(), start, start + size);
  }
  return result;
}

Known Known::broadcast(const Shape& extents) const {
  Shape strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), extents.size() - shape.size(), 0);
  return strided(0, extents, strides);
}

std::optional<Known> apply_on_host(const std::string& op, const std::vector<const Known*>& inputs) {
  const DType dtype = inputs.back()->dtype;
  std::optional<Shape> shape = Shape{};
  for (const Known* input : inputs) shape = shape ? broadcast_of(*shape, input->shape) : shape;
  if (!shape || count_of(*shape) > most_known || dtype == DType::u64 ||
      inputs[first_operand(op)]->dtype != dtype)
    return std::nullopt;
  std::vector<Known> spread;
  spread.reserve(inputs.size());
  for (const Known* input : inputs) spread.push_back(input->broadcast(*shape));
  return is_float(dtype) ? apply_as<double>(op, spread) : apply_as<int64_t>(op, spread);
}

std::optional<Known> reduce_on_host(const std::string& op, const Known& x) {
  static const std::map<std::string, std::string> combinations{
      {"sum", "add"}, {"prod", "multiply"}, {"min", "minimum"}, {"max", "maximum"}};
  const auto found = combinations.find(op);
  if (found == combinations.end() || x.dtype != DType::i64 || x.bytes.empty()) return std::nullopt;
  const Shape values = x.values<int64_t>();
  const auto combine = arithmetic_of(int64_t{}).at(found->second);
  return Known::of(x.dtype, {},
                   Shape{std::accumulate(values.begin() + 1, values.end(), values[0], combine)});
}

std::optional<Known> concat_on_host(const std::vector<const Known*>& parts) {
  Known joined = *parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    const Known& part = *parts[i];
    if (part.dtype != joined.dtype || part.shape.empty() ||
        without_first(part.shape) != without_first(joined.shape))
      return std::nullopt;
    joined.shape[0] += part.shape[0];
    joined.bytes.insert(joined.bytes.end(), part.bytes.begin(), part.bytes.end());
  }
  return count_of(joined.shape) <= most_known ? std::optional(joined) : std::nullopt;
}

std::optional<Known> take_on_host(const Known& x, const Known& indices) {
  const Shape row = without_first(x.shape);
  Known taken{x.dtype, indices.shape, {}};
  taken.shape.insert(taken.shape.end(), row.begin(), row.end());
  if (count_of(taken.shape) > most_known) return std::nullopt;
  const auto size = count_of(row) * static_cast<int64_t>(size_of(x.dtype));
  for (const int64_t index : indices.values<int64_t>()) {
    if (index < -x.shape[0] || index >= x.shape[0]) return std::nullopt;
    const auto start = x.bytes.data() + (index < 0 ? index + x.shape[0] : index) * size;
    taken.bytes.insert(taken.bytes.end(), start, start + size);
  }
  return taken;
}

}  // namespace gpud::onnx
