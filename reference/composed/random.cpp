#include <bit>
#include <numbers>

#include "reference/table.hpp"

namespace gpud::reference {
namespace {

/// The first word of Threefry-2x32-20, for the key (seed, 0) and the counter (place, 0).
uint32_t threefry(uint32_t seed, uint32_t place) {
  constexpr std::array<std::array<int, 4>, 2> turns{{{13, 15, 26, 6}, {17, 29, 16, 24}}};
  const std::array<uint32_t, 3> schedule{seed, 0, seed ^ 0x1bd11bdaU};
  std::array<uint32_t, 2> state{place, 0};
  for (uint32_t group = 0;; ++group) {
    state[0] += schedule.at(group % 3);
    state[1] += schedule.at((group + 1) % 3) + group;
    if (group == 5) return state[0];
    for (const int turn : turns.at(group % 2)) {
      state[0] += state[1];
      state[1] = std::rotl(state[1], turn) ^ state[0];
    }
  }
}

Expected drawn(const Call& call, DType dtype, const std::function<Estimate(uint32_t)>& of_word) {
  const auto seed = static_cast<uint32_t>(word_of(call.inputs[0].values[0]));
  uint32_t place = 0;
  return tabulate(dtype, call.list("shape"),
                  [&](const Shape& /*index*/) { return of_word(threefry(seed, place++)); });
}

Expected random_bits(const Call& call) {
  return drawn(call, DType::u32, [](uint32_t word) { return Estimate{static_cast<Real>(word)}; });
}

Expected uniform(const Call& call) {
  const DType dtype = call.dtype_or(DType::f32);
  const Real step = std::max(unit_roundoff(dtype), 0x1p-24L);
  return drawn(call, dtype,
               [&](uint32_t word) { return Estimate{std::floor(word * 0x1p-32L / step) * step}; });
}

// The quantile in the middle of one of 2^24 equal shares, by bisection.
Expected normal(const Call& call) {
  return drawn(call, call.dtype_or(DType::f32), [](uint32_t word) {
    const Real share = ((word >> 8) + 0.5L) * 0x1p-24L;
    Real z = 0;
    for (int exponent = 2; exponent > -60; --exponent)
      z += std::ldexp(std::erfc(-z / std::numbers::sqrt2_v<Real>) / 2 < share ? 1 : -1, exponent);
    return Estimate{z, 1e-4L * std::abs(z)};
  });
}

}  // namespace

References random_references() {
  return {{"random_bits", random_bits}, {"rand", uniform}, {"randn", normal}};
}

}  // namespace gpud::reference
