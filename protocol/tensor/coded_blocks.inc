// The dtypes whose stored bits name levels that are not evenly spaced. It follows small_blocks.inc.
// Each gives its levels, plus its zero, as the codes. The includer defines CODEBOOK_WORD(book, index),
// for the books of protocol/codebooks/.
//
// mxfp4 has blocks of 17 bytes, so its unit is a byte. For it, the includer defines FIRST_BYTE(at), and
// FOUR_BYTES(at, i) from the `i`th.

// An includer may have its own.
#ifndef CHOOSE
#define CHOOSE(condition, a, b) ((condition) ? (a) : (b))
#endif

// Gives 64 plus or minus each magnitude, which is below 64. `negative` has a 1 in each byte that is.
FUNCTION uint with_signs(uint magnitudes, uint negative) {
  return ((magnitudes | 0x40404040u) ^ negative * 127u) + negative;
}

// ---- A nibble for each value ----

#ifndef HAS_BYTES_BY_NIBBLES
// The bytes of `four` that two bits choose, which are each 0 or 1 in every byte.
FUNCTION uint by_two_bits(uint low, uint high, uint four) {
  uint first = BYTE_OF(four, 0);
  uint to_second = BYTE_OF(four, 1) - first;
  return first * 0x01010101u + low * to_second + high * (BYTE_OF(four, 2) - first) +
         (low & high) * (BYTE_OF(four, 3) - BYTE_OF(four, 2) - to_second);
}

FUNCTION uint by_bit(uint bit, uint if_clear, uint if_set) {
  return if_clear ^ ((if_set ^ if_clear) & bit * 255u);
}

// Each nibble chooses one of the 16 bytes of four words.
FUNCTION uint bytes_by_nibbles(uint nibbles, uint a, uint b, uint c, uint d) {
  uint low = nibbles & 0x01010101u;
  uint high = nibbles >> 1 & 0x01010101u;
  uint third = nibbles >> 2 & 0x01010101u;
  return by_bit(nibbles >> 3 & 0x01010101u, by_bit(third, by_two_bits(low, high, a), by_two_bits(low, high, b)),
                by_bit(third, by_two_bits(low, high, c), by_two_bits(low, high, d)));
}
#endif

FUNCTION uint nonlinear_levels(uint nibbles) {
  return bytes_by_nibbles(nibbles, 0x3f2d1801u, 0x766a5d4fu, 0xa6998d81u, 0xf1d9c5b5u);
}

// As q4_0.
#define iq4_nl_apart 16
#define iq4_nl_zero 128
#define iq4_nl_span 32
#define iq4_nl_scale q4_0_scale
#define iq4_nl_bias q4_0_bias
#define iq4_nl_codes(at, j, word, high) nonlinear_levels(q4_0_codes(at, j, word, high))

// The factor. Then a six-bit multiple, plus 32, for each part: their high bits, and their nibbles. Then
// each part's nibbles as in q4_0.
#define iq4_xs_apart 16
#define iq4_xs_zero 128
#define iq4_xs_span 32
#define iq4_xs_scale(at, j, high)                                                      \
  (decode_f16(UNIT(at, 0)) * (AS_FLOAT((ALIGNED_WORD(at, 2) >> 4 * PART_OF(j) & 15u) | \
                                       (UNIT(at, 1) >> 2 * PART_OF(j) & 3u) << 4) - 32.0f))
#define iq4_xs_bias q4_0_bias
#define iq4_xs_codes(at, j, word, high) nonlinear_levels(NIBBLES(ALIGNED_WORD(at, 4 + (j) / 2 + 2 * (word)), high))

// Floats with a sign, two bits of exponent and one of fraction. Doubled, they are 0 to 4, 6, 8 and 12.
FUNCTION uint float_levels(uint nibbles) {
  uint low = nibbles & 0x07070707u;
  uint past_four = low & (low >> 2 & 0x01010101u) * 3u;
  uint of_seven = (low + 0x01010101u) >> 2 & 0x02020202u;
  return with_signs(low + past_four + of_seven, nibbles >> 3 & 0x01010101u);
}

// The scale's exponent, then nibbles as in q4_0.
FUNCTION uint bits_of_half_power(uint exponent) {
  return CHOOSE(exponent >> 1 == 0u, (exponent + 1u) << 21, (exponent - 1u) << 23);
}
#define mxfp4_apart 16
#define mxfp4_zero 64
#define mxfp4_span 32
#define mxfp4_scale(at, j, high) FLOAT_OF_BITS(bits_of_half_power(FIRST_BYTE(at)))
#define mxfp4_bias q4_0_bias
#define mxfp4_codes(at, j, word, high) float_levels(NIBBLES(FOUR_BYTES(at, 1 + (j) + 4 * (word)), high))

// A scale for every 16 values, with four bits of exponent and three of fraction; its NaN counts as 0.
// Then 8 bytes for each, whose low nibbles come first.
// As an f16 it has the same fraction, subnormal or not, and is 256 times smaller.
FUNCTION uint as_f16_bits(uint bits) {
  return CHOOSE(bits == 0x7fu, 0u, (bits & 0x7fu) << 7);
}
#define nvfp4_apart 16
#define nvfp4_zero 64
#define nvfp4_span 16
#define nvfp4_scale(at, j, high) (decode_f16(as_f16_bits(BYTE_OF(ALIGNED_WORD(at, 0), 2 * PART_OF(j) + (high)))) * 128.0f)
#define nvfp4_bias q4_0_bias
#define nvfp4_codes(at, j, word, high)                                                              \
  float_levels(NIBBLES(ALIGNED_WORD(at, 2 + 8 * PART_OF(j) + 4 * (high) + QUAD_OF(j, word, 0) % 2 * 2), \
                       QUAD_OF(j, word, 0) / 2))

// ---- An entry of a codebook for every four or eight values ----

#define EIGHT_DIGITS(book, entry, quad) \
  (CODEBOOK_WORD(book, (entry) >> 1) >> ((entry) & 1u) * 4u >> (quad) % 2 * 2 & 0x03030303u)

// `signs` has a bit for each of eight values.
FUNCTION uint signed_quad(uint magnitudes, uint signs, int quad) {
  return with_signs(magnitudes, LOWEST_BITS(signs >> quad % 2 * 4));
}

// The eighth makes the count of negative values even.
FUNCTION uint from_seven_signs(uint bits) {
  uint signs = bits & 127u;
  return signs | (0x6996u >> ((signs ^ signs >> 4) & 15u) & 1u) << 7;
}

// 8, 25 and 43.
FUNCTION uint two_bit_levels(uint digits) {
  return 0x08080808u + 17u * digits + (digits >> 1 & 0x01010101u);
}
#define TWO_BIT_CODES(book, entry, signs, quad) signed_quad(two_bit_levels(EIGHT_DIGITS(book, entry, quad)), signs, quad)
#define ODD_MULTIPLE(at, bits, divisor) (decode_f16(UNIT(at, 0)) * AS_FLOAT(2u * (bits) + 1u) / (divisor))

// The factor. Then for each part four entries, and a word of seven signs for each and the multiple.
#define iq2_xxs_apart 16
#define iq2_xxs_zero 64
#define iq2_xxs_span 32
#define iq2_xxs_scale(at, j, high) ODD_MULTIPLE(at, UNIT(at, 4 + 4 * PART_OF(j)) >> 12, 8.0f)
#define iq2_xxs_bias q4_0_bias
#define iq2_xxs_codes(at, j, word, high)                                                                   \
  TWO_BIT_CODES(iq2_xxs, BYTE_FROM(at, 1 + 4 * PART_OF(j), OCTET_OF(j, word, high)),                       \
                from_seven_signs(TWO_UNITS(at, 3 + 4 * PART_OF(j)) >> 7 * OCTET_OF(j, word, high)), QUAD_OF(j, word, high))

// The factor. Then a unit for every eight values, with nine bits of entry and seven signs, and a nibble
// of multiple for every 16.
#define OCTET_UNIT(at, j, word, high) UNIT(at, 1 + 4 * PART_OF(j) + OCTET_OF(j, word, high))
#define iq2_xs_apart 16
#define iq2_xs_zero 64
#define iq2_xs_span 16
#define iq2_xs_scale(at, j, high) ODD_MULTIPLE(at, NIBBLES(BYTE_AT(at, 66 + PART_OF(j)), high), 8.0f)
#define iq2_xs_bias q4_0_bias
#define iq2_xs_codes(at, j, word, high)                            \
  TWO_BIT_CODES(iq2_xs, OCTET_UNIT(at, j, word, high) & 511u,      \
                from_seven_signs(OCTET_UNIT(at, j, word, high) >> 9), QUAD_OF(j, word, high))

// The factor. Then 32 low bytes of entries, 32 bytes of signs, the entries' two high bits, and multiples
// as in iq2_xs.
#define OCTET_BYTE(at, first, j, word, high) BYTE_FROM(at, (first) / 2 + 2 * PART_OF(j), OCTET_OF(j, word, high))
#define iq2_s_apart 16
#define iq2_s_zero 64
#define iq2_s_span 16
#define iq2_s_scale(at, j, high) ODD_MULTIPLE(at, NIBBLES(BYTE_AT(at, 74 + PART_OF(j)), high), 8.0f)
#define iq2_s_bias q4_0_bias
#define iq2_s_codes(at, j, word, high)                                                                       \
  TWO_BIT_CODES(iq2_s,                                                                                       \
                OCTET_BYTE(at, 2, j, word, high) | (BYTE_AT(at, 66 + PART_OF(j)) >> 2 * OCTET_OF(j, word, high) & 3u) << 8, \
                OCTET_BYTE(at, 34, j, word, high), QUAD_OF(j, word, high))

// The factor, 64 entries, and then a word for each part as in iq2_xxs.
#define iq3_xxs_apart 16
#define iq3_xxs_zero 64
#define iq3_xxs_span 32
#define iq3_xxs_scale(at, j, high) ODD_MULTIPLE(at, UNIT(at, 34 + 2 * PART_OF(j)) >> 12, 4.0f)
#define iq3_xxs_bias q4_0_bias
#define iq3_xxs_codes(at, j, word, high)                             \
  signed_quad(CODEBOOK_WORD(iq3_xxs, QUAD_BYTE(at, j, word, high)), \
              from_seven_signs(TWO_UNITS(at, 33 + 2 * PART_OF(j)) >> 7 * OCTET_OF(j, word, high)), QUAD_OF(j, word, high))

// The factor, 64 low bytes of entries, their ninth bits, 32 bytes of signs, and a nibble of multiple for
// each part.
#define iq3_s_apart 16
#define iq3_s_zero 64
#define iq3_s_span 32
#define iq3_s_scale(at, j, high) ODD_MULTIPLE(at, UNIT(at, 53 + PART_OF(j) / 4) >> PART_OF(j) % 4 * 4 & 15u, 1.0f)
#define iq3_s_bias q4_0_bias
#define NINE_BIT_ENTRY(at, j, word, high) \
  (QUAD_BYTE(at, j, word, high) | (BYTE_AT(at, 66 + PART_OF(j)) >> QUAD_OF(j, word, high) & 1u) << 8)
#define iq3_s_codes(at, j, word, high)                                  \
  signed_quad(CODEBOOK_WORD(iq3_s, NINE_BIT_ENTRY(at, j, word, high)), \
              OCTET_BYTE(at, 74, j, word, high), QUAD_OF(j, word, high))

// In these two, the levels are -1, 0 and 1, moved up or down by an eighth. The codes count eighths.
#define MOVED_CODES(low_byte, high_bits, is_lowered, quad) \
  (8u * EIGHT_DIGITS(iq1, (low_byte) | ((high_bits) & 7u) << 8, quad) + CHOOSE((is_lowered) == 0u, 0x02020202u, 0u))

// The factor, and 32 low bytes of entries. Then a unit for each part, with its entries' three high bits,
// three of multiple, and whether it is lowered.
#define PART_UNIT(at, j) UNIT(at, 17 + PART_OF(j))
#define iq1_s_apart 16
#define iq1_s_zero 9
#define iq1_s_span 32
#define iq1_s_scale(at, j, high) ODD_MULTIPLE(at, PART_UNIT(at, j) >> 12 & 7u, 8.0f)
#define iq1_s_bias q4_0_bias
#define iq1_s_codes(at, j, word, high)                                                          \
  MOVED_CODES(OCTET_BYTE(at, 2, j, word, high), PART_UNIT(at, j) >> 3 * OCTET_OF(j, word, high), \
              PART_UNIT(at, j) >> 15, QUAD_OF(j, word, high))

// 32 low bytes of entries. Then a nibble for each, with its high bits and whether it is lowered. Then
// four units, which each have four multiples of three bits and a nibble of the factor.
#define OCTET_NIBBLE(at, j, word, high) (UNIT(at, 16 + PART_OF(j)) >> 4 * OCTET_OF(j, word, high))
#define SCATTERED_FACTOR(at) \
  decode_f16(UNIT(at, 24) >> 12 | UNIT(at, 25) >> 12 << 4 | UNIT(at, 26) >> 12 << 8 | UNIT(at, 27) >> 12 << 12)
#define iq1_m_apart 16
#define iq1_m_zero 9
#define iq1_m_span 16
#define iq1_m_scale(at, j, high) \
  (SCATTERED_FACTOR(at) * AS_FLOAT(2u * (UNIT(at, 24 + (j) / 32) >> (PART_OF(j) % 2 * 6 + 3 * (high)) & 7u) + 1u) / 8.0f)
#define iq1_m_bias q4_0_bias
#define iq1_m_codes(at, j, word, high)                                              \
  MOVED_CODES(OCTET_BYTE(at, 0, j, word, high), OCTET_NIBBLE(at, j, word, high),    \
              OCTET_NIBBLE(at, j, word, high) & 8u, QUAD_OF(j, word, high))
