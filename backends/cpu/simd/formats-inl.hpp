// Quantized blocks, with a row in each lane. A lane then does what a GPU's thread does, so the
// layouts of protocol/tensor/ serve as they are.

namespace gpud::core::cpu::simd::HWY_NAMESPACE {

/// A block of each row. It is loaded 16 bytes at a time, from where its codes' words start.
template <int length, int size>
class Blocks {
 public:
  HWY_INLINE Blocks(const std::byte* const* rows, int64_t offset) {
    UNROLLED for (int quad = 0; quad < quads; ++quad)
        load_from_rows(rows, offset + start_of(quad), quads_[quad]);
  }

  HWY_INLINE dialect::uint word(int byte) const {
    return within_quad(byte) % 4 == 0 ? around(byte) : unit(byte) | unit(byte + 2) << 16;
  }

  HWY_INLINE dialect::uint unit(int byte) const {
    return within_quad(byte) % 4 == 0 ? around(byte) & 0xffffU : around(byte) >> 16;
  }

 private:
  // A short block has its odd bytes first, and a long one last.
  static constexpr int gap = length == 32 ? (16 - size % 16) % 16 : 0;
  static constexpr int quads = (size + gap + 15) / 16;

  static constexpr int quad_of(int byte) { return (byte + gap) / 16; }
  static constexpr int start_of(int quad) { return std::clamp(16 * quad - gap, 0, size - 16); }
  static constexpr int within_quad(int byte) { return byte - start_of(quad_of(byte)); }

  HWY_INLINE dialect::uint around(int byte) const {
    return quads_[quad_of(byte)][within_quad(byte) / 4];
  }

  Words quads_[quads][4];
};

namespace dialect {

#define FUNCTION HWY_INLINE
#define UNROLL UNROLLED
#define CAST(Type, x) cast(Type{}, x)
#define FLOAT_OF_BITS float_of_bits
#define UNIT(at, i) (at).unit(2 * (i))
#define WORD(at, i, nth) (at).word(2 * (i) + 4 * (nth))
#define ALIGNED_WORD(at, i) WORD(at, i, 0)
#define PACKED_WORD WORD
#define FIRST_BYTE(at) (UNIT(at, 0) & 0xffU)
#define FOUR_BYTES(at, i) (at).word(i)
#define CHOOSE choose
#define CODEBOOK_WORD(book, index) entry_of(codebooks.book.data(), index)
#undef HAS_BYTES_BY_NIBBLES
#if HWY_TARGET != HWY_SCALAR
#define HAS_BYTES_BY_NIBBLES
#endif

// Each uses those above it.
// clang-format off
#include "protocol/tensor/blocks.inc"
#include "protocol/tensor/small_blocks.inc"
#include "protocol/tensor/coded_blocks.inc"
// clang-format on

/// No code has more. Where there is a zero, no code is much over twice that.
constexpr int bits_of_codes(int stored_bits, unsigned zero) {
  return std::max({stored_bits, zero > 0 ? static_cast<int>(std::bit_width(2 * zero - 1)) : 0, 2});
}

template <DType>
struct Format;

// `value` is a position in the block. codes() has those of four values from there.
#define GPUD_ROW(name, block_length, block_size)                                                   \
  template <>                                                                                      \
  struct Format<DType::name> {                                                                     \
    static constexpr int length = block_length, size = block_size;                                 \
    static constexpr int zero = name##_zero, span = name##_span, apart = name##_apart;             \
    static constexpr int bits = bits_of_codes(8 * size / length, zero);                            \
    static constexpr bool is_plain = has_plain_blocks(DType::name);                                \
    using Loaded = Blocks<length, size>;                                                           \
                                                                                                   \
    static constexpr int j(int value) {                                                            \
      return value / (2 * apart) * apart + value % apart;                                          \
    }                                                                                              \
    static constexpr int high(int value) {                                                         \
      return value / apart % 2;                                                                    \
    }                                                                                              \
    static HWY_INLINE Words codes(const Loaded& at, int value) {                                   \
      return name##_codes(at, j(value), 0, high(value)).vector;                                    \
    }                                                                                              \
    static HWY_INLINE Floats scale(const Loaded& at, [[maybe_unused]] int value) {                 \
      return name##_scale(at, j(value), high(value)).vector;                                       \
    }                                                                                              \
    static HWY_INLINE Floats bias([[maybe_unused]] const Loaded& at, [[maybe_unused]] int value) { \
      return real(name##_bias(at, j(value), high(value))).vector;                                  \
    }                                                                                              \
  };
GPUD_QUANTIZED_DTYPES(GPUD_ROW)
#undef GPUD_ROW

}  // namespace dialect

using dialect::Format;

}  // namespace gpud::core::cpu::simd::HWY_NAMESPACE
