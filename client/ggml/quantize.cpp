#include "quantize.hpp"

#include <numeric>

namespace gpud::ggml {
namespace {

constexpr int64_t values_per_block = 32;

Tensor over_block(const char* op, const Tensor& x) {
  return gpud::apply(op, {x}, {{"axis", -1}, {"keepdims", true}});
}

/// In a block of zeros the step is 0, and so is the result.
Tensor in_steps(const Tensor& x, const Tensor& step) {
  const Tensor inverse = 1.0F / step;
  return x * gpud::apply("where", {step, inverse, step});
}

/// Of each block's values of the greatest magnitude.
Tensor first_extreme(Tensors& tensors, const Tensor& x) {
  std::vector<float> earliness(values_per_block);
  std::iota(earliness.rbegin(), earliness.rend(), 1);
  const Tensor magnitudes = gpud::apply("abs", {x});
  const Tensor top = over_block("max", magnitudes);
  const Tensor signs = gpud::apply("sign", {x});
  const Tensor ranks = signs * tensors.table(earliness);
  const Tensor rivals = ranks * gpud::apply("equal", {magnitudes, top});
  const Tensor positive = over_block("max", rivals);
  return top * gpud::apply("sign", {positive + over_block("min", rivals)});
}

Field nibbles_of(const Tensor& codes, size_t byte) {
  const Tensor low = gpud::apply("remainder", {codes, Session::of(codes).scalar(16.0F)});
  const Tensor second = low.slice(4, values_per_block / 2, values_per_block) * 16.0F;
  return {byte, values_per_block / 2,
          astype(low.slice(4, 0, values_per_block / 2) + second, DType::u8)};
}

Field fifth_bits_of(Tensors& tensors, const Tensor& codes, Shape shape, size_t byte) {
  shape.back() = values_per_block / 8;
  shape.push_back(8);
  const Tensor bits = gpud::apply("floor", {codes * (1.0F / 16)}).reshape(shape);
  const Tensor weighted = bits * tensors.table({1, 2, 4, 8, 16, 32, 64, 128});
  return {byte, values_per_block / 8, astype(sum(weighted, {-1}), DType::u8)};
}

}  // namespace

std::vector<Field> quantize(Tensors& tensors, const Tensor& values, const Shape& shape,
                            DType dtype) {
  require(block_length_of(dtype) == values_per_block, "making such blocks");
  const Shape blocks{shape[0], shape[1], shape[2], shape[3] / values_per_block, values_per_block};
  const Tensor x = values.reshape(blocks);
  const auto factor = [](size_t byte, const Tensor& value) {
    return Field{byte, 1, astype(value, DType::f16)};
  };
  if (dtype == DType::q8_0) {
    const Tensor top = over_block("max", gpud::apply("abs", {x}));
    const Tensor step = top / 127.0F;
    return {factor(0, step),
            {2, values_per_block, astype(gpud::apply("round", {in_steps(x, step)}), DType::i8)}};
  }

  if (dtype == DType::q5_1) {
    const Tensor least = over_block("min", x);
    const Tensor range = over_block("max", x) - least;
    const Tensor step = range / 31.0F;
    const Tensor codes = gpud::apply("floor", {in_steps(x - least, step) + 0.5F});
    return {factor(0, step), factor(2, least), fifth_bits_of(tensors, codes, blocks, 4),
            nibbles_of(codes, 8)};
  }

  const float zero = dtype == DType::q4_0 ? 8 : 16;
  const Tensor step = first_extreme(tensors, x) * (-1 / zero);
  const Tensor codes =
      gpud::apply("minimum", {gpud::apply("floor", {in_steps(x, step) + (zero + 0.5F)}),
                              Session::of(x).scalar(2 * zero - 1)});
  if (dtype == DType::q4_0) return {factor(0, step), nibbles_of(codes, 2)};
  return {factor(0, step), fifth_bits_of(tensors, codes, blocks, 2), nibbles_of(codes, 6)};
}

}  // namespace gpud::ggml
