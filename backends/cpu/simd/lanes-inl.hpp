// Vectors of 32-bit lanes, and moving values into and out of them.

#define UNROLLED _Pragma("GCC unroll 16")

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, band_rows> floats;
inline constexpr hn::CappedTag<uint32_t, band_rows> words;
inline constexpr hn::CappedTag<int32_t, band_rows> ints;
inline constexpr hn::CappedTag<uint16_t, hn::MaxLanes(floats)> halves;
inline constexpr int lanes = hn::MaxLanes(floats);

using Floats = hn::Vec<decltype(floats)>;
using Words = hn::Vec<decltype(words)>;
using Ints = hn::Vec<decltype(ints)>;
using Halves = hn::Vec<decltype(halves)>;

template <DType dtype>
HWY_INLINE Floats widen(Halves bits) {
  const Words on_top = hn::ShiftLeft<16>(hn::PromoteTo(words, bits));
  if constexpr (dtype == DType::bf16) return hn::BitCast(floats, on_top);
  const hn::Rebind<hwy::float16_t, decltype(floats)> f16;
  const Floats values = hn::PromoteTo(floats, hn::BitCast(f16, bits));
  if constexpr (HWY_TARGET != HWY_SSSE3 && HWY_TARGET != HWY_SCALAR) return values;

  // Where Highway emulates that, it takes infinity and NaN for large numbers.
  const Words exponent = hn::Set(words, 0x7c000000);
  const auto is_special = hn::RebindMask(floats, hn::Eq(hn::And(on_top, exponent), exponent));
  const Words special = hn::Or(hn::BitCast(words, values), hn::Set(words, 0x7f800000));
  return hn::IfThenElse(is_special, hn::BitCast(floats, special), values);
}

/// Where each of so many rows starts. Past the matrix's end, its last row is repeated.
template <int count>
HWY_INLINE std::array<const std::byte*, count> starts_of_rows(const Matrix& matrix, int64_t first) {
  std::array<const std::byte*, count> starts;
  for (int i = 0; i < count; ++i)
    starts[i] = matrix.first + std::min(first + i, matrix.rows - 1) * matrix.stride;
  return starts;
}

constexpr int cache_line = 64;

/// The address need not be in use.
HWY_INLINE void prefetch(const std::byte* start, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + offset), 0,
                     2);
}

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE void load_from_rows(const std::byte* const* rows, int64_t offset, Words* four) {
  for (int i = 0; i < 4; ++i)
    four[i] = hn::Set(words, load_unaligned<uint32_t>(rows[0] + offset + 4 * i));
}

HWY_INLINE void add_totals(const Floats* four, float* sums) {
  for (int i = 0; i < 4; ++i) sums[i] += hn::GetLane(four[i]);
}

#else

/// Within each 16 bytes, lane j of vector i becomes lane i of vector j.
HWY_INLINE void transpose(Words* four) {
  const hn::RepartitionToWide<decltype(words)> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(words, four[0], four[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(words, four[2], four[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(words, four[0], four[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(words, four[2], four[3]));
  four[0] = hn::BitCast(words, hn::InterleaveLower(pairs, low01, low23));
  four[1] = hn::BitCast(words, hn::InterleaveUpper(pairs, low01, low23));
  four[2] = hn::BitCast(words, hn::InterleaveLower(pairs, high01, high23));
  four[3] = hn::BitCast(words, hn::InterleaveUpper(pairs, high01, high23));
}

/// 16 bytes of every fourth row.
template <class D>
HWY_INLINE hn::Vec<D> load_quads(D d, const std::byte* const* rows, int64_t offset) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(rows[0] + offset);
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), bytes));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_quads(half, rows + hn::MaxLanes(half), offset),
                       load_quads(half, rows, offset));
  }
}

/// Gives each lane four words of its own row.
HWY_INLINE void load_from_rows(const std::byte* const* rows, int64_t offset, Words* four) {
  UNROLLED for (int i = 0; i < 4; ++i) four[i] = load_quads(words, rows + i, offset);
  transpose(four);
}

template <class D>
HWY_INLINE void add_quads(D d, hn::Vec<D> quads, float* sums) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(hn::LoadU(d, sums) + quads, d, sums);
  } else {
    const hn::Half<D> half;
    add_quads(half, hn::LowerHalf(half, quads) + hn::UpperHalf(half, quads), sums);
  }
}

/// Adds the total of each vector's lanes to its own sum.
HWY_INLINE void add_totals(const Floats* four, float* sums) {
  Words turned[4];
  UNROLLED for (int i = 0; i < 4; ++i) turned[i] = hn::BitCast(words, four[i]);
  transpose(turned);
  add_quads(floats,
            (hn::BitCast(floats, turned[0]) + hn::BitCast(floats, turned[1])) +
                (hn::BitCast(floats, turned[2]) + hn::BitCast(floats, turned[3])),
            sums);
}

#endif

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
