#include "reference/blocks.hpp"

#include <bit>
#include <cmath>
#include <span>

#include "protocol/codebooks/codebooks.hpp"

namespace gpud::reference {
namespace {

using core::codebooks;
using Book = std::span<const uint32_t>;

struct BlockFormat {
  const char* label;
  int values;
  size_t bytes;
  size_t first_factor, factors;  // the f16 ones: where they start, and how many
  double usual_factor;           // which keeps the values near 1
};

const BlockFormat& format_of(DType dtype) {
  static constexpr auto formats = std::to_array<BlockFormat>(
      {{"q4_0", 32, 18, 0, 1, 0.05},      {"q5_0", 32, 22, 0, 1, 0.05},
       {"q5_1", 32, 24, 0, 2, 0.05},      {"q8_0", 32, 34, 0, 1, 0.05},
       {"q4_k", 256, 144, 0, 2, 0.001},   {"q5_k", 256, 176, 0, 2, 0.001},
       {"q6_k", 256, 210, 208, 1, 0.001}, {"q4_1", 32, 20, 0, 2, 0.05},
       {"q2_k", 256, 84, 80, 2, 0.02},    {"q3_k", 256, 110, 108, 1, 0.01},
       {"tq1_0", 256, 54, 52, 1, 1},      {"tq2_0", 256, 66, 64, 1, 1},
       {"iq1_s", 256, 50, 0, 1, 0.1},     {"iq1_m", 256, 56, 0, 0, 0},
       {"iq2_xxs", 256, 66, 0, 1, 0.01},  {"iq2_xs", 256, 74, 0, 1, 0.01},
       {"iq2_s", 256, 82, 0, 1, 0.01},    {"iq3_xxs", 256, 98, 0, 1, 0.005},
       {"iq3_s", 256, 110, 0, 1, 0.005},  {"iq4_nl", 32, 18, 0, 1, 0.01},
       {"iq4_xs", 256, 136, 0, 1, 0.001}, {"mxfp4", 32, 17, 0, 0, 0},
       {"nvfp4", 64, 36, 0, 0, 0},        {"q1_0", 128, 18, 0, 1, 1},
       {"q2_0", 64, 18, 0, 1, 0.5}});
  return formats.at(static_cast<size_t>(dtype) - static_cast<size_t>(DType::q4_0));
}

Real nonlinear_level(int nibble) {
  return std::array{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}.at(
      nibble);
}

/// A float with no infinity, and so many bits of fraction.
Real small_float(int bits, int fraction_bits, int bias) {
  const int exponent = bits >> fraction_bits;
  const int significand = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
  return std::ldexp(static_cast<Real>(significand), std::max(exponent, 1) - bias - fraction_bits);
}

Real four_bit_float(int nibble) {
  return (nibble < 8 ? 1 : -1) * small_float(nibble % 8, 1, 1);
}

/// One value of a block.
class BlockValue {
 public:
  BlockValue(const Real* bytes, int position) : bytes_(bytes), i_(position) {}

  Terms terms(DType dtype) const {
    switch (dtype) {
      case DType::q1_0:
        return {half(0) * (2 * field(2, i_, 1) - 1)};
      case DType::q2_0:
        return {half(0) * (field(2, i_, 2) - 1)};
      case DType::q4_0:
        return {half(0) * (nibble(2, 16) - 8)};
      case DType::q4_1:
        return {half(0) * nibble(4, 16), half(2)};
      case DType::q5_0:
        return {half(0) * (nibble(6, 16) + 16 * field(2, i_, 1) - 16)};
      case DType::q5_1:
        return {half(0) * (nibble(8, 16) + 16 * field(4, i_, 1)), half(2)};
      case DType::q8_0:
        return {half(0) * signed_byte(2 + i_)};
      case DType::q2_k:
        return {half(80) * bits(i_ / 16, 0, 4) * two_bits(16), -half(82) * bits(i_ / 16, 4, 4)};
      case DType::q3_k: {
        const int run = i_ / 16;
        const int multiple =
            bits(96 + run % 8, run / 8 * 4, 4) + 16 * bits(104 + run % 4, run / 4 * 2, 2);
        return {half(108) * (multiple - 32) * (two_bits(32) + 4 * bits(i_ % 32, part(), 1) - 4)};
      }
      case DType::q4_k:
        return with_six_bit_multiples(nibble(16, 32));
      case DType::q5_k:
        return with_six_bit_multiples(nibble(48, 32) + 16 * bits(16 + i_ % 32, part(), 1));
      case DType::q6_k:
        return {half(208) * signed_byte(192 + i_ / 16) * (nibble(0, 64) + 16 * two_bits(128) - 32)};
      case DType::tq1_0:
        return {half(52) * (ternary_digit() - 1)};
      case DType::tq2_0:
        return {half(64) * (two_bits(0) - 1)};
      case DType::iq4_nl:
        return {half(0) * nonlinear_level(nibble(2, 16))};
      case DType::iq4_xs:
        return {half(0) * (field(4, part(), 4) + 16 * field(2, part(), 2) - 32) *
                nonlinear_level(nibble(8, 16))};
      case DType::mxfp4:
        return {std::ldexp(four_bit_float(nibble(1, 16)), bits(0, 0, 8) - 127)};
      case DType::nvfp4: {
        const Real scale = bits(i_ / 16, 0, 8) == 127 ? 0 : small_float(bits(i_ / 16, 0, 7), 3, 7);
        return {scale * four_bit_float(nibble(4, 8))};
      }
      default:
        return {from_codebook(dtype)};
    }
  }

 private:
  Real from_codebook(DType dtype) const {
    const int octet = i_ / 8;
    switch (dtype) {
      case DType::iq1_s: {
        const int at = 34 + 2 * part();
        return half(0) * (2 * bits(at, 12, 3) + 1) *
               moved_level(bits(2 + octet, 0, 8) + 256 * field(at, octet % 4, 3), bits(at, 15, 1));
      }
      case DType::iq1_m: {
        int factor = 0;
        for (int unit = 0; unit < 4; ++unit) factor += bits(48 + 2 * unit, 12, 4) << 4 * unit;
        return half_of(factor) * (2 * field(48 + i_ / 64 * 2, i_ / 16 % 4, 3) + 1) *
               moved_level(bits(octet, 0, 8) + 256 * bits(32, 4 * octet, 3),
                           bits(32, 4 * octet + 3, 1));
      }
      case DType::iq2_xxs: {
        const int at = 2 + 8 * part();
        return half(0) * (bits(at + 4, 28, 4) + 0.5L) / 4 * even_sign(field(at + 4, octet % 4, 7)) *
               two_bit_level(codebooks.iq2_xxs, field(at, octet % 4, 8));
      }
      case DType::iq2_xs:
        return half(0) * (field(66, i_ / 16, 4) + 0.5L) / 4 * even_sign(bits(2 + 2 * octet, 9, 7)) *
               two_bit_level(codebooks.iq2_xs, bits(2 + 2 * octet, 0, 9));
      case DType::iq2_s:
        return half(0) * (field(74, i_ / 16, 4) + 0.5L) / 4 * (1 - 2 * field(34, i_, 1)) *
               two_bit_level(codebooks.iq2_s, field(2, octet, 8) + 256 * field(66, octet, 2));
      case DType::iq3_xxs: {
        const int at = 66 + 4 * part();
        return half(0) * (bits(at, 28, 4) + 0.5L) / 2 * even_sign(field(at, octet % 4, 7)) *
               magnitude(codebooks.iq3_xxs, field(2, i_ / 4, 8));
      }
      default:
        const int entry = field(2, i_ / 4, 8) + 256 * field(66, i_ / 4, 1);
        return half(0) * (2 * field(106, part(), 4) + 1) * (1 - 2 * field(74, i_, 1)) *
               magnitude(codebooks.iq3_s, entry);
    }
  }

  int part() const { return i_ / 32; }

  /// From the `first`th on, counting from the lowest of a byte through those that follow.
  int bits(int byte, int first, int count) const {
    int value = 0;
    for (int bit = first + count - 1; bit >= first; --bit)
      value = 2 * value + (static_cast<int>(bytes_[byte + bit / 8]) >> bit % 8) % 2;
    return value;
  }

  int field(int byte, int index, int width) const { return bits(byte, index * width, width); }
  int signed_byte(int byte) const { return bits(byte, 0, 7) - 128 * bits(byte, 7, 1); }
  Real half(int byte) const { return half_of(bits(byte, 0, 16)); }

  static Real half_of(int pattern) {
    const std::array pair{static_cast<char>(pattern % 256), static_cast<char>(pattern / 256)};
    return decode(DType::f16, pair.data());
  }

  /// Each `run` bytes hold twice as many values, the first in their low nibbles.
  int nibble(int first, int run) const {
    return field(first + i_ / (2 * run) * run + i_ % run, i_ / run % 2, 4);
  }

  int two_bits(int first) const { return field(first + i_ / 128 * 32 + i_ % 32, part() % 4, 2); }

  Terms with_six_bit_multiples(int code) const {
    const auto multiple = [&](int first, int shift) {
      return part() < 4 ? bits(first + part(), 0, 6)
                        : bits(8 + part(), shift, 4) + 16 * bits(first + part() - 4, 6, 2);
    };
    return {half(0) * multiple(4, 0) * code, -half(2) * multiple(8, 4)};
  }

  int ternary_digit() const {
    const int first_byte = i_ < 160 ? 0 : i_ < 240 ? 32 : 48;
    const int run = i_ < 160 ? 32 : i_ < 240 ? 16 : 4;
    const int within = i_ - 5 * first_byte;
    int fraction = bits(first_byte + within % run, 0, 8);
    for (int place = 0; place < within / run; ++place) fraction = 3 * fraction % 256;
    return 3 * fraction / 256;
  }

  int even_sign(int seven) const {
    const int is_negative =
        i_ % 8 < 7 ? seven >> i_ % 8 : std::popcount(static_cast<unsigned>(seven));
    return 1 - is_negative % 2 * 2;
  }

  int magnitude(Book book, int entry) const {
    return static_cast<int>(book[entry] >> i_ % 4 * 8 & 255U);
  }

  int digit_of_eight(Book book, int entry) const {
    return static_cast<int>(book[entry / 2] >> (i_ % 4 * 8 + entry % 2 * 4 + i_ % 8 / 4 * 2) & 3U);
  }

  int two_bit_level(Book book, int entry) const {
    return std::array{8, 25, 43}.at(digit_of_eight(book, entry));
  }

  Real moved_level(int entry, int is_lowered) const {
    return digit_of_eight(codebooks.iq1, entry) - 1 + (is_lowered != 0 ? -0.125L : 0.125L);
  }

  const Real* bytes_;
  int i_;
};

/// For the dtypes whose scales are not whole units of f16.
void keep_scales_near_one(DType dtype, char* block) {
  if (dtype == DType::mxfp4) block[0] = static_cast<char>(120 + (block[0] & 7));
  if (dtype == DType::nvfp4)
    std::transform(block, block + 4, block, [](char byte) { return byte & 0x2f; });
  if (dtype == DType::iq1_m) block[55] = static_cast<char>((block[55] & 0x8f) | 0x20);
}

}  // namespace

int64_t values_in_block(DType dtype) {
  return format_of(dtype).values;
}

size_t bytes_in_block(DType dtype) {
  return format_of(dtype).bytes;
}

const char* label_of_blocks(DType dtype) {
  return format_of(dtype).label;
}

Terms terms_of(const Array& blocks, size_t position, int i) {
  return BlockValue(&blocks.values[position * bytes_in_block(blocks.dtype)], i).terms(blocks.dtype);
}

Array random_blocks(DType dtype, const Shape& shape, std::mt19937& random) {
  const BlockFormat& format = format_of(dtype);
  std::vector<char> bytes(count_of(shape) * format.bytes);
  for (char& byte : bytes) byte = static_cast<char>(random());
  std::uniform_real_distribution factors(-format.usual_factor, format.usual_factor);
  for (size_t at = 0; at < bytes.size(); at += format.bytes) {
    for (size_t factor = 0; factor < format.factors; ++factor) {
      encode(DType::f16, convert_value(factors(random), DType::f64, DType::f16),
             &bytes[at + format.first_factor + 2 * factor]);
    }
    keep_scales_near_one(dtype, &bytes[at]);
  }
  return decode(dtype, shape, bytes);
}

}  // namespace gpud::reference
