#include <cmath>

#include "base/os/compiler.hpp"
#include "translation.hpp"

namespace gpud::onnx {
namespace {

Value shape_of_input(const Call& call) {
  const Shape& shape = call[0].shape();
  const auto rank = static_cast<int64_t>(shape.size());
  const auto bound = [&](const char* attribute, int64_t usual) {
    const int64_t given = call.integer(attribute, usual);
    return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  const int64_t start = bound("start", 0);
  return call[0].list({shape.data() + start, shape.data() + std::max(start, bound("end", rank))});
}

Value filled(const Call& call) {
  const NodeAttribute* given = call.node().find("value");
  const Value value =
      call.constant(given != nullptr ? given->tensor.value() : Known::of(DType::f32, {}, Shape{0}));
  return value.reshaped({}).broadcast(call.integers(size_t{0}));
}

/// Large integers are subtracted before they are rounded.
double span_of(const Call& call) {
  if (is_float(call[0].dtype())) return call.real(1) - call.real(size_t{0});
  const int64_t start = call.integer(size_t{0});
  const int64_t limit = call.integer(1);
  int64_t span = 0;
  if (core::difference_overflows(limit, start, span)) refuse("its ends are too far apart");
  return static_cast<double>(span);
}

Value range(const Call& call) {
  const double step = call.real(2);
  const double length = std::ceil(span_of(call) / step);
  if (step == 0 || !(length <= INT32_MAX)) refuse("its step is 0, or it is too long");
  const auto count = static_cast<int64_t>(std::max(length, 0.0));
  const auto scalar = [&](size_t input) {
    return call.constant(call.contents(call[input])).reshaped({});
  };
  return call[0].counting(count).as(call[0].dtype()) * scalar(2) + scalar(0);
}

Value identity_like(const Call& call) {
  const Value& x = call[0];
  const auto diagonal =
      static_cast<double>(std::clamp(call.integer("k", 0), -x.extent(0), x.extent(1)));
  return x.counting(x.extent(0)).expanded(1) + diagonal == x.counting(x.extent(1));
}

Value one_hot(const Call& call) {
  const int64_t depth = call.integer(1);
  if (depth <= 0) refuse("its depth is " + std::to_string(depth));
  require_shape("values", call[2], {2});
  const Value given = call[0].as(DType::i64);
  const Value indices = where(given < 0, given + static_cast<double>(depth), given);
  const size_t axis = resolve_axis(call.integer("axis", -1), given.rank() + 1);
  const Value classes = given.counting(depth).padded_to(given.rank() + 1 - axis);
  return where(indices.expanded(static_cast<int64_t>(axis)) == classes, call[2].at(0, 1),
               call[2].at(0, 0));
}

/// The shape is an attribute of gpud's op, so the count is rounded up, and like lengths share a
/// program.
Value drawn(const char* op, const Call& call) {
  const Shape shape = call.has(size_t{0}) ? call[0].shape() : call.integers("shape");
  const int64_t count = count_of(shape);
  int64_t room = 1024;
  while (room < count && room < INT32_MAX) room *= 2;
  return compute(op, {call.seed()}, {{"shape", Shape{room}}}).part(0, 0, count).reshaped(shape);
}

Value normal(const Call& call) {
  return drawn("randn", call) * call.real("scale", 1) + call.real("mean", 0);
}

Value uniform(const Call& call) {
  const double low = call.real("low", 0);
  return drawn("rand", call) * (call.real("high", 1) - low) + low;
}

}  // namespace

Translations creation_ops() {
  return {
      {"Shape", "start end", shape_of_input},
      {"Size", "", [](const Call& call) { return call[0].list({call[0].count()}).reshaped({}); }},
      {"ConstantOfShape", "value", filled},
      {"Range", "stash_type=1", range},
      {"EyeLike", "dtype k", identity_like},
      {"OneHot", "axis", one_hot},
      {"RandomNormal", "dtype mean scale seed shape", normal},
      {"RandomNormalLike", "dtype mean scale seed", normal},
      {"RandomUniform", "dtype low high seed shape", uniform},
      {"RandomUniformLike", "dtype low high seed", uniform}};
}

}  // namespace gpud::onnx
