// Random numbers that have the same bits on every device. Each is a function of the seed and of its
// position alone, and takes only integer arithmetic, sums and products, which all devices round
// alike.

#include <array>

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

/// Chebyshev's interpolant of log2(3/4 + s/4), for s from -1 to 1. The highest power comes first.
constexpr std::array log2_terms{-3.38503879e-05, 0.000115395087, -0.000324844269,
                                0.00117082782,   -0.00445417519, 0.0178157411,
                                -0.0801496178,   0.480897993,    -0.415037499};

/// Likewise of z / x, where a share x of the normal distribution lies between -z and z, and
/// 12 (s + 1) is -log2(1 - x x).
constexpr std::array quantile_terms{
    0.00514772998,  -0.00212740907, -0.0273410511, 0.0216857283, 0.0442764656,  -0.0557074668,
    -0.00285731128, 0.0259577906,   -0.0222803052, 0.0454088281, -0.0680003994, 0.0567680089,
    -0.0121902163,  -0.0641481328,  0.190309426,   -0.472267875, 2.03757569,    3.84238474};

Value as_word(const Value& x, uint32_t word) {
  return x.number(int64_t{word});
}

/// Threefry-2x32 with 20 rounds, of Salmon and others (2011). The key is the seed and 0, and the
/// counter is the position and 0. This is the first word of each result.
Value random_words(const Arguments& given) {
  const Dims shape = given.attributes.list(AttributeKey::shape);
  byte_count(DType::u32, shape);
  if (given[0].is_float() || given[0].rank() != 0)
    fail(ErrorKind::invalid, "the seed must be one integer");
  const Value seed = given[0].as(DType::u32);
  const std::array keys{seed, as_word(seed, 0),
                        apply(Op::bitwise_xor, {seed, as_word(seed, 0x1bd11bda)})};
  Value a = seed.counting(element_count(shape)).as(DType::u32).reshaped(shape) + seed;
  Value b = seed.zeros(DType::u32, shape);
  constexpr std::array<uint32_t, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  for (uint32_t round = 1; round <= 20; ++round) {
    const uint32_t bits = rotations.at((round - 1) % rotations.size());
    a = a + b;
    const Value rotated =
        apply(Op::bitwise_or, {apply(Op::bitwise_left_shift, {b, as_word(b, bits)}),
                               apply(Op::bitwise_right_shift, {b, as_word(b, 32 - bits)})});
    b = apply(Op::bitwise_xor, {rotated, a});
    if (round % 4 != 0) continue;
    a = a + keys.at(round / 4 % 3);
    b = b + keys.at((round / 4 + 1) % 3) + as_word(b, round / 4);
  }
  return a;
}

/// From 0 up to 1, in steps of 2^-bits.
Value fraction_of(const Value& words, uint32_t bits) {
  return apply(Op::bitwise_right_shift, {words, as_word(words, 32 - bits)}).as(DType::f32) *
         (1.0 / (1U << bits));
}

DType float_asked_for(const Arguments& given) {
  const DType dtype = given.attributes.dtype().value_or(DType::f32);
  if (info(dtype).category != Category::floating)
    fail(ErrorKind::invalid, "gives floats, not ", dtype);
  return dtype;
}

template <size_t count>
Value polynomial(const std::array<double, count>& terms, const Value& x) {
  Value sum = x * terms[0] + terms[1];
  for (size_t power = 2; power < count; ++power) sum = sum * x + terms[power];
  return sum;
}

/// For x from 2^-24 to 1.
Value portable_log2(Value x) {
  Value doublings = x.number(0.0);
  for (int step = 16; step > 0; step /= 2) {
    const Value is_small = x < 1.0 / (1 << step);
    x = where(is_small, x * (1 << step), x);
    doublings = doublings + is_small.as(DType::f32) * step;
  }
  return polynomial(log2_terms, x * 4 - 3) - doublings;
}

// It has only as many bits as the dtype holds, or rounding could give 1.
Value uniform(const Arguments& given) {
  const DType dtype = float_asked_for(given);
  return fraction_of(random_words(given), dtype == DType::f16    ? 11
                                          : dtype == DType::bf16 ? 8
                                                                 : 24)
      .as(dtype);
}

Value normal(const Arguments& given) {
  const DType dtype = float_asked_for(given);
  const Value x = fraction_of(random_words(given), 24) * 2 - (1 - 0x1p-24);
  const Value depth = portable_log2((x.number(1.0) - x) * (x + 1));
  return (x * polynomial(quantile_terms, depth * (-1.0 / 12) - 1)).as(dtype);
}

}  // namespace

std::vector<Composition> random_compositions() {
  return {
      {"rand", 1, "shape dtype", uniform, 0, {InputRole::index}},
      {"randn", 1, "shape dtype", normal, 0, {InputRole::index}},
      {"random_bits", 1, "shape", random_words, 0, {InputRole::index}},
  };
}

}  // namespace gpud::core::client
