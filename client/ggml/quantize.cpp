#include "quantize.hpp"

#include <numeric>

#include "tensors.hpp"

namespace gpud::ggml {
namespace {

constexpr int64_t length = 32;

Value over_block(const char* op, const Value& x) {
  return call(op, {x}, {{"axis", -1}, {"keepdims", true}});
}

/// In a block of zeros the step is 0, and so is the result.
Value in_steps(const Value& x, const Value& step) {
  const Value one = step.scalar(1);
  const Value inverse = one / step;
  return x * call("where", {step, inverse, step});
}

/// Of each block's values of the greatest magnitude.
Value first_extreme(const Value& x) {
  std::vector<float> earliness(length);
  std::iota(earliness.rbegin(), earliness.rend(), 1);
  const Value magnitudes = call("abs", {x});
  const Value top = over_block("max", magnitudes);
  const Value signs = call("sign", {x});
  const Value ranks = signs * x.script->table(std::move(earliness));
  const Value rivals = ranks * call("equal", {magnitudes, top});
  const Value positive = over_block("max", rivals);
  return top * call("sign", {positive + over_block("min", rivals)});
}

Field nibbles_of(const Value& codes, size_t byte) {
  const Value low = call("remainder", {codes, codes.scalar(16)});
  const Value second = low.slice(4, length / 2, length) * 16;
  return {byte, length / 2, (low.slice(4, 0, length / 2) + second).as(DType::u8)};
}

Field fifth_bits_of(const Value& codes, Shape shape, size_t byte) {
  shape.back() = length / 8;
  shape.push_back(8);
  const Value bits = call("floor", {codes * (1.0F / 16)}).reshape(shape);
  const Value weighted = bits * codes.script->table({1, 2, 4, 8, 16, 32, 64, 128});
  return {byte, length / 8, call("sum", {weighted}, {{"axis", -1}}).as(DType::u8)};
}

}  // namespace

std::vector<Field> quantize(const Value& values, const Shape& shape, DType dtype) {
  require(block_length_of(dtype) == length, "making such blocks");
  const Shape blocks{shape[0], shape[1], shape[2], shape[3] / length, length};
  const Value x = values.reshape(blocks);
  const auto factor = [](size_t byte, const Value& value) {
    return Field{byte, 1, value.as(DType::f16)};
  };
  if (dtype == DType::q8_0) {
    const Value top = over_block("max", call("abs", {x}));
    const Value step = top / x.scalar(127);
    return {factor(0, step), {2, length, call("round", {in_steps(x, step)}).as(DType::i8)}};
  }

  if (dtype == DType::q5_1) {
    const Value least = over_block("min", x);
    const Value range = over_block("max", x) - least;
    const Value step = range / x.scalar(31);
    const Value codes = call("floor", {in_steps(x - least, step) + 0.5F});
    return {factor(0, step), factor(2, least), fifth_bits_of(codes, blocks, 4),
            nibbles_of(codes, 8)};
  }

  const float zero = dtype == DType::q4_0 ? 8 : 16;
  const Value step = first_extreme(x) * (-1 / zero);
  const Value codes =
      call("minimum", {call("floor", {in_steps(x, step) + (zero + 0.5F)}), x.scalar(2 * zero - 1)});
  if (dtype == DType::q4_0) return {factor(0, step), nibbles_of(codes, 2)};
  return {factor(0, step), fifth_bits_of(codes, blocks, 2), nibbles_of(codes, 6)};
}

}  // namespace gpud::ggml
