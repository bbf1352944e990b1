// Rounds a vector to 8-bit parts.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

inline bool round_part(const float* values, RoundedPart& part) {
  // Weights with f16 factors are below 2^29 and a row has under 2^31, so no sum of such a vector's
  // overflows.
  constexpr float largest_peak = 0x1p64F;
  constexpr float least_peak = 0x1p-100F;

  // As integers, magnitudes keep their order, and NaN is above them all.
  Ints peaks = hn::Zero(ints);
  for (int i = 0; i < RoundedPart::length; i += lanes)
    peaks = hn::Max(peaks, hn::BitCast(ints, hn::Abs(hn::LoadU(floats, values + i))));
  const float peak = hn::GetLane(hn::BitCast(floats, hn::MaxOfLanes(ints, peaks)));
  if (!(peak == 0 || (peak >= least_peak && peak <= largest_peak))) return false;

  part.scale = peak / 127;
  const Floats factor = hn::Set(floats, peak == 0 ? 0 : 127 / peak);
  const hn::Rebind<int8_t, decltype(ints)> bytes;
  constexpr int half_length = RoundedPart::length / 2;
  int total = 0;
  for (int half = 0; half < 2; ++half) {
    Ints sums = hn::Zero(ints);
    for (int i = half * half_length; i < (half + 1) * half_length; i += lanes) {
      const Ints codes = hn::NearestInt(hn::LoadU(floats, values + i) * factor);
      hn::StoreU(hn::DemoteTo(bytes, codes), bytes, &part.codes[i]);
      sums += codes;
    }
    const int sum = hn::GetLane(hn::SumOfLanes(ints, sums));
    part.half_sums[half] = static_cast<float>(sum) * part.scale;
    total += sum;
  }
  part.sum = static_cast<float>(total) * part.scale;
  return true;
}

inline bool round_vector(const float* values, int64_t length, RoundedPart* parts) {
  for (int64_t k = 0; k < length; k += RoundedPart::length) {
    if (!round_part(values + k, *parts++)) return false;
  }
  return true;
}

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
