// Dot products of bytes, which Highway 1.0 lacks. No other file names an instruction.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

// dot_in_16_bits<count>(codes, factors) is dot_of_bytes() for codes below 128, where
// `products_in_a_sum` times `count` products fit 16 bits.

HWY_INLINE Words in_every_lane(const int8_t* four) {
  return hn::Set(words, load_unaligned<uint32_t>(four));
}

#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR

constexpr int products_in_a_sum = 2;

template <int count>
HWY_INLINE Ints dot_in_16_bits(const Words* codes, const int8_t* factors) {
  const hn::Repartition<int16_t, decltype(ints)> shorts;
  auto sums = hn::Zero(shorts);
  UNROLLED for (int i = 0; i < count; ++i) {
    const Words four = in_every_lane(factors + 4 * i);
#if HWY_TARGET == HWY_AVX3
    sums += decltype(sums){_mm512_maddubs_epi16(codes[i].raw, four.raw)};
#elif HWY_TARGET == HWY_AVX2
    sums += decltype(sums){_mm256_maddubs_epi16(codes[i].raw, four.raw)};
#else
    sums += decltype(sums){_mm_maddubs_epi16(codes[i].raw, four.raw)};
#endif
  }
  Ints odd = hn::Zero(ints);
  const Ints even = hn::ReorderWidenMulAccumulate(ints, sums, hn::Set(shorts, 1), odd, odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR

constexpr int products_in_a_sum = 1;

template <int count>
HWY_INLINE Ints dot_in_16_bits(const Words* codes, const int8_t* factors) {
  int16x8_t low = vdupq_n_s16(0);
  int16x8_t high = low;
  UNROLLED for (int i = 0; i < count; ++i) {
    const int8x16_t own = vreinterpretq_s8_u32(codes[i].raw);
    const int8x16_t four = vreinterpretq_s8_u32(in_every_lane(factors + 4 * i).raw);
    low = vmlal_s8(low, vget_low_s8(own), vget_low_s8(four));
    high = vmlal_high_s8(high, own, four);
  }
  return Ints(vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)));
}

#else

constexpr int products_in_a_sum = 1;

template <int count>
HWY_INLINE Ints dot_in_16_bits(const Words* codes, const int8_t* factors) {
  Ints sums = hn::Zero(ints);
  for (int i = 0; i < 4 * count; ++i) {
    const Words code = hn::And(hn::ShiftRightSame(codes[i / 4], i % 4 * 8), hn::Set(words, 0xff));
    sums += hn::BitCast(ints, code) * hn::Set(ints, factors[i]);
  }
  return sums;
}

#endif

/// For each lane, the dot product of the bytes of its `count` words, which are below 2^bits, with
/// factors from -127 to 127.
template <int bits, int count>
HWY_INLINE Ints dot_of_bytes(const Words* codes, const int8_t* factors) {
  if constexpr (bits == 8) {
    Words low[count];
    Words high[count];
    UNROLLED for (int i = 0; i < count; ++i) {
      low[i] = hn::And(codes[i], hn::Set(words, 0x0f0f0f0f));
      high[i] = hn::And(hn::ShiftRight<4>(codes[i]), hn::Set(words, 0x0f0f0f0f));
    }
    return dot_of_bytes<4, count>(low, factors) +
           hn::ShiftLeft<4>(dot_of_bytes<4, count>(high, factors));
  } else if constexpr (count * products_in_a_sum * (127 << bits) > INT16_MAX) {
    constexpr int half = count / 2;
    return dot_of_bytes<bits, half>(codes, factors) +
           dot_of_bytes<bits, half>(codes + half, factors + 4 * half);
  } else {
    return dot_in_16_bits<count>(codes, factors);
  }
}

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
