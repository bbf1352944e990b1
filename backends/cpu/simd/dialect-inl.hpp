// As much of the kernel dialect as the layouts of blocks use, with a block in each lane.

namespace gpud::core::cpu::simd::HWY_NAMESPACE::dialect {

// NOLINTBEGIN(google-explicit-constructor): the layouts mix these with constants.
template <class Tag>
struct Lanes {
  using Vector = hn::Vec<Tag>;

  HWY_INLINE Lanes(Vector all) : vector(all) {}
  HWY_INLINE Lanes(hn::TFromD<Tag> each) : vector(hn::Set(Tag(), each)) {}

  Vector vector;
};
// NOLINTEND(google-explicit-constructor)

using uint = Lanes<std::decay_t<decltype(words)>>;
using sint = Lanes<std::decay_t<decltype(ints)>>;
using real = Lanes<std::decay_t<decltype(floats)>>;

// clang-format off
HWY_INLINE uint operator>>(uint a, int count) { return hn::ShiftRightSame(a.vector, count); }
HWY_INLINE uint operator<<(uint a, int count) { return hn::ShiftLeftSame(a.vector, count); }
HWY_INLINE uint operator>>(uint a, uint counts) { return a.vector >> counts.vector; }
HWY_INLINE uint operator&(uint a, uint b) { return a.vector & b.vector; }
HWY_INLINE uint operator|(uint a, uint b) { return a.vector | b.vector; }
HWY_INLINE uint operator^(uint a, uint b) { return a.vector ^ b.vector; }
HWY_INLINE uint operator+(uint a, uint b) { return a.vector + b.vector; }
HWY_INLINE uint operator-(uint a, uint b) { return a.vector - b.vector; }
HWY_INLINE uint operator*(uint a, uint b) { return a.vector * b.vector; }
HWY_INLINE auto operator==(uint a, uint b) { return a.vector == b.vector; }

HWY_INLINE real operator-(real a) { return hn::Neg(a.vector); }
HWY_INLINE real operator-(real a, real b) { return a.vector - b.vector; }
HWY_INLINE real operator*(real a, real b) { return a.vector * b.vector; }
HWY_INLINE real operator/(real a, float power_of_two) { return a * (1 / power_of_two); }

HWY_INLINE sint cast(int /*to*/, uint a) { return hn::BitCast(ints, a.vector); }
HWY_INLINE real cast(float /*to*/, sint a) { return hn::ConvertTo(floats, a.vector); }
HWY_INLINE real float_of_bits(uint a) { return hn::BitCast(floats, a.vector); }

HWY_INLINE real decode_f16(uint bits) { return widen<DType::f16>(hn::TruncateTo(halves, bits.vector)); }
HWY_INLINE sint decode_i8(uint bits) { return hn::ShiftRight<24>(cast(0, bits << 24).vector); }

using Condition = hn::Mask<decltype(words)>;
HWY_INLINE uint choose(Condition holds, uint a, uint b) { return hn::IfThenElse(holds, a.vector, b.vector); }
HWY_INLINE uint entry_of(const uint32_t* table, uint index) { return hn::GatherIndex(words, table, cast(0, index).vector); }
// clang-format on

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE uint bytes_by_nibbles(uint nibbles, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  alignas(16) const uint32_t table[]{a, b, c, d};
  return hn::TableLookupBytes(hn::LoadDup128(words, table), nibbles.vector);
}
#endif

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE::dialect
