// Quantized blocks, with a row in each lane. A lane then does what a GPU's thread does, so the
// layouts of blocks.inc serve as they are.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

/// A block of each row. It is loaded 16 bytes at a time, from where its codes' words start.
template <int length, int size>
class Blocks {
 public:
  HWY_INLINE Blocks(const std::byte* const* rows, int64_t offset) {
    UNROLLED for (int quad = 0; quad < quads; ++quad)
        load_from_rows(rows, offset + 2 * start_of(quad), quads_[quad]);
  }

  HWY_INLINE Words word(int unit) const { return quads_[quad_of(unit)][within_quad(unit) / 2]; }

  HWY_INLINE Words unit(int unit) const {
    return within_quad(unit) % 2 == 0 ? hn::And(word(unit), hn::Set(words, 0xffff))
                                      : hn::ShiftRight<16>(word(unit));
  }

 private:
  // In 16-bit units. A short block has its odd ones first, and a long one last.
  static constexpr int units = size / 2;
  static constexpr int gap = length == 32 ? (8 - units % 8) % 8 : 0;
  static constexpr int quads = (units + gap + 7) / 8;

  static constexpr int quad_of(int unit) { return (unit + gap) / 8; }
  static constexpr int start_of(int quad) { return std::clamp(8 * quad - gap, 0, units - 8); }
  static constexpr int within_quad(int unit) { return unit - start_of(quad_of(unit)); }

  Words quads_[quads][4];
};

namespace dialect {

using uint = Words;

// clang-format off
HWY_INLINE Words operator>>(Words a, int count) { return hn::ShiftRightSame(a, count); }
HWY_INLINE Words operator<<(Words a, int count) { return hn::ShiftLeftSame(a, count); }
HWY_INLINE Words operator&(Words a, uint32_t b) { return hn::And(a, hn::Set(words, b)); }
HWY_INLINE Words operator^(Words a, uint32_t b) { return hn::Xor(a, hn::Set(words, b)); }
HWY_INLINE Words operator*(Words a, uint32_t b) { return hn::Mul(a, hn::Set(words, b)); }
HWY_INLINE Floats operator-(Floats a) { return hn::Neg(a); }

HWY_INLINE Ints cast(int /*to*/, Words a) { return hn::BitCast(ints, a); }
HWY_INLINE Floats cast(float /*to*/, Ints a) { return hn::ConvertTo(floats, a); }

HWY_INLINE Floats decode_f16(Words bits) { return widen<DType::f16>(hn::TruncateTo(halves, bits)); }
HWY_INLINE Ints decode_i8(Words bits) { return hn::ShiftRight<24>(cast(0, bits << 24)); }
// clang-format on

#define FUNCTION HWY_INLINE
#define CAST(Type, x) cast(Type{}, x)
#define UNIT(at, i) (at).unit(i)
#define WORD(at, i, nth) (at).word((i) + 2 * (nth))
#define ALIGNED_WORD(at, i) (at).word(i)
#define PACKED_WORD WORD
#include "protocol/tensor/blocks.inc"

template <DType>
struct Format;

// `value` is a position in the block. codes() has those of four values from there.
#define GPUD_ROW(name, block_length, block_size)                                                 \
  template <>                                                                                    \
  struct Format<DType::name> {                                                                   \
    static constexpr int length = block_length, size = block_size;                               \
    static constexpr int zero = name##_zero, span = name##_span, apart = name##_apart;           \
    static constexpr int bits = 8 * size / length; /* a code has no more */                      \
    using Loaded = Blocks<length, size>;                                                         \
                                                                                                 \
    static constexpr int j(int value) {                                                          \
      return value / (2 * apart) * apart + value % apart;                                        \
    }                                                                                            \
    static constexpr int high(int value) {                                                       \
      return value / apart % 2;                                                                  \
    }                                                                                            \
    static HWY_INLINE Words codes(const Loaded& at, int value) {                                 \
      return name##_codes(at, j(value), 0, high(value));                                         \
    }                                                                                            \
    static HWY_INLINE Floats scale(const Loaded& at, [[maybe_unused]] int value) {               \
      return name##_scale(at, j(value), high(value));                                            \
    }                                                                                            \
    static HWY_INLINE auto bias([[maybe_unused]] const Loaded& at, [[maybe_unused]] int value) { \
      return name##_bias(at, j(value), high(value));                                             \
    }                                                                                            \
  };
GPUD_PLAIN_BLOCK_DTYPES(GPUD_ROW)
#undef GPUD_ROW

}  // namespace dialect

using dialect::Format;

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
