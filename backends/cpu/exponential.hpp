#pragma once

#include <bit>
#include <cstdint>

namespace gpud::core::cpu {

/// Within about one unit in the last place. Unlike the C library's, loops over it vectorise.
[[gnu::always_inline]] inline float exponential(float x) {
  // Products that underflow are slow on some processors, and masked scores are common.
  const bool vanishes = x < -104;
  const float bounded = vanishes ? 0 : x > 89 ? 89 : x;

  // x = n ln 2 + r. Adding `rounder` leaves the nearest integer in the low bits.
  constexpr float rounder = 0x1.8p23F;
  constexpr float ln2_high = 0x1.62e4p-1F;  // so short that its product with n is exact
  constexpr float ln2_low = 0x1.7f7d1cp-20F;
  const float shifted = bounded * 0x1.715476p0F + rounder;
  const float n = shifted - rounder;
  const float r = (bounded - n * ln2_high) - n * ln2_low;
  const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
  const float series = 1 + (r + r * r * (0.5F + r * (1.0F / 6 + r * tail)));

  // 2^n may be no float, but each half of it is.
  const uint32_t exponents =
      std::bit_cast<uint32_t>(shifted) - std::bit_cast<uint32_t>(rounder) + 2 * 127;
  const auto first = std::bit_cast<float>(exponents / 2 << 23);
  const auto second = std::bit_cast<float>((exponents - exponents / 2) << 23);
  return vanishes ? 0 : series * first * second;
}

}  // namespace gpud::core::cpu
