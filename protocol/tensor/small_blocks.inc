// The dtypes of under four bits whose codes are evenly spaced. It follows blocks.inc.

#define BYTE_AT(at, index) BYTE_OF(UNIT(at, (index) >> 1), (index) & 1)
#define TWO_UNITS(at, i) (UNIT(at, i) | UNIT(at, (i) + 1) << 16)
#define AS_FLOAT(bits) CAST(float, CAST(int, bits))

// Bit i of the low four becomes the lowest of byte i.
#define LOWEST_BITS(bits) (((bits) & 15u) * 0x00204081u & 0x01010101u)

// A part is 32 values. These number a part in its block, and a word of codes and eight values in that.
#define PART_OF(j) ((j) / 16)
#define QUAD_OF(j, word, high) ((j) % 16 / 4 + (word) + 4 * (high))
#define OCTET_OF(j, word, high) (QUAD_OF(j, word, high) / 2)

// The `index`th from a unit on. In this form, compilers see which bytes share a load.
#define BYTE_FROM(at, unit, index) BYTE_OF(UNIT(at, (unit) + (index) / 2), (index) % 2)
#define QUAD_BYTE(at, j, word, high) BYTE_FROM(at, 1 + 4 * PART_OF(j), QUAD_OF(j, word, high))

// The scale, then a bit for each value, which is set if it is positive.
#define q1_0_apart 16
#define q1_0_zero 1
#define q1_0_span 32
#define q1_0_scale q4_0_scale
#define q1_0_bias q4_0_bias
#define q1_0_codes(at, j, word, high) \
  (LOWEST_BITS(UNIT(at, 1 + 2 * PART_OF(j) + (high)) >> 4 * QUAD_OF(j, word, 0)) * 2u)

// The scale, then a byte for every four values.
FUNCTION uint spread_pairs(uint pairs) {
  uint halves = pairs | pairs << 12;
  return (halves | halves << 6) & 0x03030303u;
}
#define q2_0_apart 16
#define q2_0_zero 1
#define q2_0_span 32
#define q2_0_scale q4_0_scale
#define q2_0_bias q4_0_bias
#define q2_0_codes(at, j, word, high) spread_pairs(QUAD_BYTE(at, j, word, high))

// In the next three, each 32 bytes hold 128 values, as four runs of 32 from the low bits up.
#define PAIR_UNIT(j) ((j) / 64 * 16 + (j) % 32 / 2)
#define PAIRS(word, j, high) ((word) >> ((j) / 32 % 2 * 4 + 2 * (high)) & 0x03030303u)
#define SIXTEENTH(j, high) (FIRST_VALUE(32, j, high) / 16)

// The codes, then the scale.
#define tq2_0_apart 32
#define tq2_0_zero 1
#define tq2_0_span 32
#define tq2_0_scale(at, j, high) decode_f16(UNIT(at, 32))
#define tq2_0_bias q4_0_bias
#define tq2_0_codes(at, j, word, high) PAIRS(WORD(at, PAIR_UNIT(j), word), j, high)

// For every 16 values, a byte whose nibbles are multiples of the scale and of the negated bias. Then
// the codes, and those two factors.
#define q2_k_apart 32
#define q2_k_zero 0
#define q2_k_span 16
#define q2_k_scale(at, j, high) (decode_f16(UNIT(at, 40)) * AS_FLOAT(BYTE_AT(at, SIXTEENTH(j, high)) & 15u))
#define q2_k_bias(at, j, high) (-decode_f16(UNIT(at, 41)) * AS_FLOAT(BYTE_AT(at, SIXTEENTH(j, high)) >> 4))
#define q2_k_codes(at, j, word, high) PAIRS(ALIGNED_WORD(at, 8 + PAIR_UNIT(j) + 2 * (word)), j, high)

// 32 bytes whose bit n is the third bit of run n's codes, then the low bits. Then a six-bit multiple,
// plus 32, for every 16 values: 8 bytes of their nibbles and 4 of their high bits. Last is the factor.
#define SIX_BIT_MULTIPLE(at, i) \
  ((BYTE_AT(at, 96 + (i) % 8) >> (i) / 8 * 4 & 15u) | (BYTE_AT(at, 104 + (i) % 4) >> (i) / 4 * 2 & 3u) << 4)
#define q3_k_apart 32
#define q3_k_zero 4
#define q3_k_span 16
#define q3_k_scale(at, j, high) \
  (decode_f16(UNIT(at, 54)) * (AS_FLOAT(SIX_BIT_MULTIPLE(at, SIXTEENTH(j, high))) - 32.0f))
#define q3_k_bias q4_0_bias
#define q3_k_codes(at, j, word, high)                \
  (PAIRS(WORD(at, 16 + PAIR_UNIT(j), word), j, high) | \
   (WORD(at, (j) % 32 / 2, word) >> ((j) / 32 * 2 + (high)) & 0x01010101u) << 2)

// A byte is a fraction in base 3, whose digits are codes. 32 bytes hold five runs of 32 values, the
// next 16 five runs of 16, and the last 4 four runs of 4. Then comes the scale.
FUNCTION uint ternary_digits(uint fractions, int value) {
  int place = value < 160 ? value >> 5 : value < 240 ? (value - 160) >> 4 : value >> 2 & 3;
  uint power = place == 0 ? 1u : BYTE_OF(0x511b0903u, (place + 3) & 3);
  uint even = (fractions & 0x00ff00ffu) * power & 0x00ff00ffu;
  uint odd = (fractions >> 8 & 0x00ff00ffu) * power & 0x00ff00ffu;
  return (even * 3u >> 8 & 0x00030003u) | (odd * 3u & 0x03000300u);
}
#define FRACTIONS(at, first, word) \
  ((first) < 240 ? WORD(at, (first) < 160 ? ((first) & 31) >> 1 : 16 + (((first) & 15) >> 1), word) : TWO_UNITS(at, 24))
#define TERNARY_CODES(at, first, word) ternary_digits(FRACTIONS(at, first, word), (first) + 4 * (word))
#define tq1_0_apart 16
#define tq1_0_zero 1
#define tq1_0_span 32
#define tq1_0_scale(at, j, high) decode_f16(UNIT(at, 26))
#define tq1_0_bias q4_0_bias
#define tq1_0_codes(at, j, word, high) TERNARY_CODES(at, FIRST_VALUE(16, j, high), word)
