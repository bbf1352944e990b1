#include "quantize.hpp"

#include <numeric>

namespace gpud::ggml {
namespace {

constexpr int64_t values_per_block = 32;

Tensor over_block(const char* op, const Tensor& x) {
  return gpud::apply(op, {x}, {{"axis", -1}, {"keepdims", true}});
}

/// Values of 16 bits often fall on a tie between two codes, which the last bit of a quotient
/// breaks. So theirs are worked out in f64, since a device's f32 division may be less exact than
/// ggml's.
struct Division {
  DType working;

  Tensor part(const Tensor& whole, float parts) const {
    return converted(converted(whole, working) / parts, DType::f32);
  }

  /// x, where `span` makes so many steps. In a block of zeros the span is 0, and so is the result.
  Tensor in_steps(const Tensor& x, const Tensor& span, float steps = 1) const {
    const Tensor inverse = converted(steps / converted(span, working), DType::f32);
    return x * gpud::apply("where", {span, inverse, span});
  }
};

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

Field factor(size_t byte, const Tensor& value) {
  return {byte, 1, astype(value, DType::f16)};
}

Tensor at_most(const Tensor& x, float limit) {
  return gpud::apply("minimum", {x, Session::of(x).scalar(limit)});
}

std::vector<Field> signed_bytes(Division division, const Tensor& x) {
  const Tensor top = over_block("max", gpud::apply("abs", {x}));
  const Tensor codes = gpud::apply("round", {division.in_steps(x, top, 127)});
  return {factor(0, division.part(top, 127)), {2, values_per_block, astype(codes, DType::i8)}};
}

/// `fields` are the factors, which the codes follow.
std::vector<Field> with_codes(Tensors& tensors, std::vector<Field> fields, const Tensor& codes,
                              const Shape& blocks, int bits) {
  const size_t first = 2 * fields.size();
  if (bits == 5) fields.push_back(fifth_bits_of(tensors, codes, blocks, first));
  fields.push_back(nibbles_of(codes, bits == 5 ? first + values_per_block / 8 : first));
  return fields;
}

std::vector<Field> steps_from_least(Tensors& tensors, Division division, const Tensor& x,
                                    const Shape& blocks, int bits) {
  const auto top = static_cast<float>((1 << bits) - 1);
  const Tensor least = over_block("min", x);
  const Tensor step = division.part(over_block("max", x) - least, top);
  const Tensor codes =
      at_most(gpud::apply("floor", {division.in_steps(x - least, step) + 0.5F}), top);
  return with_codes(tensors, {factor(0, step), factor(2, least)}, codes, blocks, bits);
}

std::vector<Field> steps_around_zero(Tensors& tensors, Division division, const Tensor& x,
                                     const Shape& blocks, int bits) {
  const auto zero = static_cast<float>(1 << (bits - 1));
  const Tensor step = first_extreme(tensors, x) * (-1 / zero);
  const Tensor codes =
      at_most(gpud::apply("floor", {division.in_steps(x, step) + (zero + 0.5F)}), 2 * zero - 1);
  return with_codes(tensors, {factor(0, step)}, codes, blocks, bits);
}

/// Each value takes the nearest of iq4_nl's levels. The scale is then fitted by least squares, in
/// which a value weighs as its square.
std::vector<Field> uneven_levels(Tensors& tensors, Division division, const Tensor& x,
                                 Shape blocks) {
  const std::vector<float> levels{-127, -104, -83, -65, -49, -35, -22, -10,
                                  1,    13,   25,  38,  53,  69,  89,  113};
  std::vector<float> borders, rises;
  for (size_t i = 1; i < levels.size(); ++i) {
    borders.push_back((levels[i - 1] + levels[i]) / 2);
    rises.push_back(levels[i] - levels[i - 1]);
  }
  blocks.push_back(1);
  const Tensor step = division.part(first_extreme(tensors, x), levels[0]);
  const Tensor scaled = division.in_steps(x, step).reshape(blocks);
  const Tensor passed =
      astype(gpud::apply("greater_equal", {scaled, tensors.table(borders)}), DType::f32);
  const Tensor level = sum(passed * tensors.table(rises), {-1}) + levels[0];
  const Tensor weighted = x * x * level;
  const Tensor norm = over_block("sum", weighted * level);
  const Tensor scale = gpud::apply("where", {norm, over_block("sum", weighted * x) / norm, norm});
  return {factor(0, scale), nibbles_of(sum(passed, {-1}), 2)};
}

}  // namespace

std::vector<Field> quantize(Tensors& tensors, const Tensor& values, const Shape& shape,
                            DType dtype) {
  require(block_length_of(dtype) == values_per_block, "making such blocks");
  const Shape blocks{shape[0], shape[1], shape[2], shape[3] / values_per_block, values_per_block};
  const Division division{values.dtype() == DType::f32 ? DType::f32 : DType::f64};
  const Tensor x = converted(values, DType::f32).reshape(blocks);
  switch (dtype) {
    case DType::q8_0:
      return signed_bytes(division, x);
    case DType::q4_0:
      return steps_around_zero(tensors, division, x, blocks, 4);
    case DType::q5_0:
      return steps_around_zero(tensors, division, x, blocks, 5);
    case DType::q4_1:
      return steps_from_least(tensors, division, x, blocks, 4);
    case DType::q5_1:
      return steps_from_least(tensors, division, x, blocks, 5);
    case DType::iq4_nl:
      return uneven_levels(tensors, division, x, blocks);
    default:
      throw Unsupported("making such blocks");
  }
}

}  // namespace gpud::ggml
