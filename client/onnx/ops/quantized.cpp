#include <cmath>

#include "ops/windows.hpp"

namespace gpud::onnx {
namespace {

/// A scale or a zero point, for each element of x.
Value spread_over(const Call& call, const Value& x, const Value& numbers) {
  const int64_t block = call.integer("block_size", 0);
  if (numbers.count() == 1 && block == 0) return numbers.reshaped({});
  const int64_t axis = call.integer("axis", 1);
  const size_t own = resolve_axis(axis, x.rank());
  if (block <= 0) {
    require_shape("scale and zero point", numbers, {x.extent(axis)});
    return numbers.padded_to(x.rank() - own);
  }
  Shape blocks = x.shape();
  blocks[own] = blocks[own] / block + (blocks[own] % block != 0 ? 1 : 0);
  require_shape("scale and zero point", numbers, blocks);
  const Value places = x.counting(x.extent(axis));
  return take(numbers, compute("floor_divide", {places, places.like(static_cast<double>(block))}),
              axis);
}

Value saturated(const Value& x, DType dtype) {
  const bool is_signed = dtype == DType::i8 || dtype == DType::i16;
  const double span = std::exp2(8 * size_of(dtype));
  return is_signed ? clip(x, -span / 2, span / 2 - 1) : clip(x, 0, span - 1);
}

Value quantized(const Value& x, const Value& scale, const Value& zero, DType dtype) {
  return saturated(compute("round", {x.widened() / scale.widened()}) + zero.widened(), dtype);
}

Value quantize(const Call& call) {
  const Value& x = call[0];
  const Value zero = call.has(2) ? spread_over(call, x, call[2]) : x.like(0);
  return quantized(x, spread_over(call, x, call[1]), zero, call.output_dtype());
}

Value dequantize(const Call& call) {
  Value x = call[0].as(DType::i32);
  if (call.has(2)) x = x - spread_over(call, x, call[2]).as(DType::i32);
  return x.widened() * spread_over(call, x, call[1]).widened();
}

Values quantize_by_range(const Call& call) {
  const Value& x = call[0];
  const auto extreme = [&](const char* op, const char* with_zero) {
    return x.count() > 0 ? compute(with_zero, {compute(op, {x}), x.like(0)}) : x.like(0);
  };
  const Value least = extreme("min", "minimum");
  const Value range = extreme("max", "maximum") - least;
  const Value scale = where(range == 0, x.like(1), range / x.like(255));
  const Value zero = compute("round", {saturated(x.like(0) - least / scale, DType::u8)});
  return {quantized(x, scale, zero, DType::u8), scale, zero};
}

/// A vector of them goes along the axis that has so many after it.
Value numbers_at(const Call& call, size_t input, size_t later_axes) {
  const Value& numbers = call[input];
  if (numbers.count() == 1) return numbers.reshaped({});
  return numbers.rank() == 1 ? numbers.padded_to(1 + later_axes) : numbers;
}

/// Scales and zero points may not make x larger.
Value applied(const char* op, const Value& x, const Value& numbers) {
  if (broadcast_of(x.shape(), numbers.shape()) != x.shape())
    refuse("scales or zero points of " + text_of(numbers.shape()) + " do not suit shape " +
           text_of(x.shape()));
  return compute(op, {x, numbers});
}

Value centred(const Call& call, size_t input, size_t zero, size_t later_axes) {
  const Value x = call[input].widened();
  return call.has(zero) ? applied("subtract", x, numbers_at(call, zero, later_axes).widened()) : x;
}

/// Floats reach a device's fastest kernels, and are exact up to 2^24. So the first factor, which is
/// from -255 to 255 as the second is, goes in as many digits as keep each sum of `depth` terms
/// under that.
template <class Multiply>
Value exact_product(Value first, int64_t depth, const Multiply& multiply) {
  const double base = std::floor(0x1p24 / 255 / static_cast<double>(std::max<int64_t>(depth, 1)));
  if (base < 2) throw Error(GPUD_ERROR_UNSUPPORTED, "its sums have over 32,896 terms");
  std::optional<Value> total;
  for (double place = 1;; place *= base) {
    const bool is_last = place * base >= 255;
    const Value digits = is_last ? first : compute("remainder", {first, first.like(base)});
    const Value part = multiply(digits).as(DType::i32) * place;
    total = total ? *total + part : part;
    if (is_last) return *total;
    first = compute("round", {(first - digits) / base});
  }
}

Value integer_product(const Value& a, const Value& b) {
  constexpr int64_t deepest = 32768;
  if (a.extent(-1) > deepest) return compute("matmul", {a.as(DType::i32), b.as(DType::i32)});
  return exact_product(a, a.extent(-1),
                       [&](const Value& digits) { return compute("matmul", {digits, b}); });
}

Value integer_convolution(const Call& call) {
  const Value weight = centred(call, 1, 3, call[1].rank() - 1);
  return exact_product(
      centred(call, 0, 2, 0), weight.count() / std::max<int64_t>(weight.extent(0), 1),
      [&](const Value& digits) { return convolve(call, digits, weight, std::nullopt); });
}

// The sums of these two are rounded to 8 bits, so floats hold them closely enough.

Value requantized(const Call& call, const Value& sums, const Value& first_scale,
                  const Value& second_scale) {
  const Value factor =
      first_scale.widened() * second_scale.widened() / numbers_at(call, 6, 1).widened();
  return saturated(applied("add", compute("round", {applied("multiply", sums, factor)}),
                           numbers_at(call, 7, 1).widened()),
                   call.output_dtype());
}

Value linear_product(const Call& call) {
  const Value sums = compute("matmul", {centred(call, 0, 2, 1), centred(call, 3, 5, 0)});
  return requantized(call, sums, numbers_at(call, 1, 1), numbers_at(call, 4, 0));
}

Value linear_convolution(const Call& call) {
  const size_t rank = call[3].rank();
  const Value sums = convolve(call, centred(call, 0, 2, 0), centred(call, 3, 5, rank - 1),
                              call.has(8) ? std::optional(call[8].widened()) : std::nullopt);
  return requantized(call, sums, numbers_at(call, 1, 0), numbers_at(call, 4, rank - 2));
}

}  // namespace

Translations quantized_ops() {
  return {{"QuantizeLinear", "axis block_size output_dtype precision=0|1 saturate", quantize},
          {"DequantizeLinear", "axis block_size output_dtype", dequantize},
          {"DynamicQuantizeLinear", "", quantize_by_range},
          {"MatMulInteger", "",
           [](const Call& call) {
             return integer_product(centred(call, 0, 2, 1), centred(call, 1, 3, 0));
           }},
          {"ConvInteger", GPUD_WINDOW_ATTRIBUTES " group", integer_convolution, has_too_many_sides},
          {"QLinearMatMul", "", linear_product},
          {"QLinearConv", GPUD_WINDOW_ATTRIBUTES " group", linear_convolution, has_too_many_sides}};
}

}  // namespace gpud::onnx
