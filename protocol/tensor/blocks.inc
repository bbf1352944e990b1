// How the quantized dtypes of four to eight bits lay out a block, as in GGUF files. Written in the
// kernel dialect (docs/kernels.md), for the host and every device alike. small_blocks.inc and
// coded_blocks.inc have the other dtypes, in the same terms.
//
// Its includer defines UNIT(at, i), the `i`th 16-bit unit of the block that starts at `at`, and
// WORD(at, i, word), the `word`th 32 bits from there. ALIGNED_WORD(at, i) is the first of those, for an
// even `i` in a block that is aligned to 4 bytes. PACKED_WORD is WORD among the same 16 aligned bytes.
//
// A value is D_scale * (code - D_zero) + D_bias. Each macro takes where the block starts, a `j` below
// half of its length that is a multiple of 4, and `high`, which is 0 or 1. D_codes gives four codes,
// one in each byte, of the values from FIRST_VALUE + 4 * `word` on. The D_span values from a multiple
// of that share their scale and bias, and `word` stays among 16 of them. It is apart from `j` so that
// compilers see which words share a load. Only a format whose zero is 0 has a bias.
//
// In the CPU's products a word is a vector, with a block in each lane, and takes only the operators
// of backends/cpu/simd/dialect-inl.hpp.

#define FIRST_VALUE(apart, j, high) ((j) + (j) / (apart) * (apart) + (high) * (apart))

#define NIBBLES(word, high) ((word) >> (4 * (high)) & 0x0f0f0f0fu)
#define BYTE_OF(word, index) ((word) >> (8 * (index)) & 0xffu)

// Bit i of the low four becomes bit 4 of byte i.
#define FIFTH_BITS(bits) (((bits) & 15u) * 0x02040810u & 0x10101010u)

// The scale, then 16 bytes whose low nibbles are the first 16 codes.
#define q4_0_apart 16
#define q4_0_zero 8
#define q4_0_span 32
#define q4_0_scale(at, j, high) decode_f16(UNIT(at, 0))
#define q4_0_bias(at, j, high) 0.0f
#define q4_0_codes(at, j, word, high) NIBBLES(WORD(at, 1 + (j) / 2, word), high)

// The scale, the codes' 32 fifth bits, then nibbles as in q4_0.
#define q5_0_apart 16
#define q5_0_zero 16
#define q5_0_span 32
#define q5_0_scale q4_0_scale
#define q5_0_bias q4_0_bias
#define q5_0_codes(at, j, word, high) \
  (NIBBLES(WORD(at, 3 + (j) / 2, word), high) | \
   FIFTH_BITS(UNIT(at, 1 + (high)) >> (j) >> 4 * (word)))

// As q4_0, with the bias after the scale.
#define q4_1_apart 16
#define q4_1_zero 0
#define q4_1_span 32
#define q4_1_scale q5_1_scale
#define q4_1_bias q5_1_bias
#define q4_1_codes(at, j, word, high) NIBBLES(ALIGNED_WORD(at, 2 + (j) / 2 + 2 * (word)), high)

// As q5_0, with the bias after the scale.
#define q5_1_apart 16
#define q5_1_zero 0
#define q5_1_span 32
#define q5_1_scale(at, j, high) decode_f16(ALIGNED_WORD(at, 0) & 0xffffu)
#define q5_1_bias(at, j, high) decode_f16(ALIGNED_WORD(at, 0) >> 16)
#define q5_1_codes(at, j, word, high) \
  (NIBBLES(ALIGNED_WORD(at, 4 + (j) / 2 + 2 * (word)), high) | \
   FIFTH_BITS(ALIGNED_WORD(at, 2) >> (j) >> (4 * (word) + 16 * (high))))

// The scale, then 32 signed bytes.
#define q8_0_apart 16
#define q8_0_zero 128
#define q8_0_span 32
#define q8_0_scale q4_0_scale
#define q8_0_bias q4_0_bias
#define q8_0_codes(at, j, word, high) (WORD(at, 1 + 8 * (high) + (j) / 2, word) ^ 0x80808080u)

// Two factors, then three words with a six-bit multiple of each for every part of 32 values. The
// first word has the first four parts' scales, and the second their negated biases. The other
// parts' low bits are in the third, and their high bits on top of the first two. Then each 32 bytes
// hold two parts' nibbles.
FUNCTION uint six_bits(uint own, uint low_bits, int j, int high) {
  uint first = own & 0x3f3f3f3fu;
  uint second = low_bits | (own >> 2 & 0x30303030u);
  return BYTE_OF((j < 64 ? first : second) >> (j & 32) / 2, high);
}
#define MULTIPLE(at, which, j, high) \
  CAST(float, CAST(int, six_bits(PACKED_WORD(at, 0, 1 + (which)), \
                                 NIBBLES(PACKED_WORD(at, 0, 3), which), j, high)))
#define q4_k_apart 32
#define q4_k_zero 0
#define q4_k_span 32
#define q4_k_scale(at, j, high) (decode_f16(PACKED_WORD(at, 0, 0) & 0xffffu) * MULTIPLE(at, 0, j, high))
#define q4_k_bias(at, j, high) (-decode_f16(PACKED_WORD(at, 0, 0) >> 16) * MULTIPLE(at, 1, j, high))
#define q4_k_codes(at, j, word, high) NIBBLES(PACKED_WORD(at, 8 + (j) / 2, word), high)

// As q4_k, with 32 bytes before the nibbles. Their bit n is the fifth bit of part n's codes.
#define q5_k_apart 32
#define q5_k_zero 0
#define q5_k_span 32
#define q5_k_scale q4_k_scale
#define q5_k_bias q4_k_bias
#define q5_k_codes(at, j, word, high) \
  (NIBBLES(PACKED_WORD(at, 24 + (j) / 2, word), high) | \
   (PACKED_WORD(at, 8 + (j) % 32 / 2, word) >> ((j) / 32 * 2 + (high)) & 0x01010101u) << 4)

// 128 bytes of nibbles, where each 64 hold 128 values. Then 64 bytes of their two high bits, where
// each 32 hold 128 values. Then a signed multiple for every 16 values, and last their factor.
#define SIGNED_BYTE(at, index) decode_i8(BYTE_OF(UNIT(at, 96 + (index) / 2), (index) % 2))
#define TOP_BITS(at, j, word) WORD(at, 64 + (j) / 64 * 16 + (j) % 32 / 2, word)
#define q6_k_apart 64
#define q6_k_zero 32
#define q6_k_span 16
#define q6_k_scale(at, j, high) \
  (decode_f16(UNIT(at, 104)) * CAST(float, SIGNED_BYTE(at, FIRST_VALUE(64, j, high) / 16)))
#define q6_k_bias q4_0_bias
#define q6_k_codes(at, j, word, high) \
  (NIBBLES(WORD(at, (j) / 2, word), high) | \
   (TOP_BITS(at, j, word) >> ((j) / 32 % 2 * 2 + 4 * (high)) & 0x03030303u) << 4)
