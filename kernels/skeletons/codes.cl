// What blocks.inc needs to read the operand MATRIX, whose format is FORMAT. A thread takes
// WORDS neighbouring words of codes.

#define UNIT(at, i) LOAD16(MATRIX, (at) + (i))
#define ALIGNED_WORD(at, i) LOAD_WORD(MATRIX, ((at) >> 1) + ((i) >> 1))
#define PACKED_WORD(at, i, word) \
  word_of(LOAD128(MATRIX, (CAST(uint, at) >> 3) + (CAST(uint, i) >> 3)), ((i) >> 1 & 3) + (word))

// Words that may start at an odd unit are cut from aligned ones, which halves the loads. The load
// after the last is repeated where it is not needed, since it may lie past the operand's end.
#define WORD(at, i, word) WORD_FROM((at) + (i), word)
#define WORD_FROM(unit, word)                                                                  \
  cut_word(LOAD_WORD(MATRIX, ((unit) >> 1) + (word)),                                          \
           LOAD_WORD(MATRIX, ((unit) >> 1) + (word) + ((word) + 1 < WORDS ? 1 : (unit) & 1)), (unit) & 1)

#define FIRST_BYTE(at) LOAD8(MATRIX, at)
#define FOUR_BYTES(at, i) \
  cut_bytes(LOAD_WORD(MATRIX, ((at) + (i)) >> 2), LOAD_WORD(MATRIX, ((at) + (i) + 3) >> 2), ((at) + (i)) & 3)
FUNCTION uint cut_bytes(uint low, uint high, int skipped) {
  return low >> 8 * skipped | high * (0x01000000u >> 8 * skipped << 8);
}

// Moves on to the matrix that an operand names.
#define CHOICE_IN(slot) decode_i32(LOAD32(slot, at[slot]))
#define CHOOSE_MATRIX(slot) at[MATRIX] += CHOICE_IN(slot) * STRIDE(MATRIX, RANK - 1);

// Where a team's row starts, in a product. Those past the last repeat it.
#define ROW_START(item) (at[MATRIX] + (first_row + min(own_row + (item), rows - 1)) * STRIDE(MATRIX, ROW_AXIS))

// Code `e` of four, over CODE_FACTOR. A GPU is slow to convert integers, and quick to convert an
// f16, so each byte is taken for a subnormal one.
#define CODE_FACTOR 16777216.0f
FUNCTION float tiny_code(uint codes, int e) {
  return decode_f16_of_pair((e % 2 == 0 ? codes : codes >> 8) & 0x00ff00ffu, e / 2);
}

FUNCTION float value_of(uint codes, int e, int zero, float scale, float bias) {
  PRECISE float value = scale * (tiny_code(codes, e) * CODE_FACTOR - CAST(float, zero));
  if (zero == 0) value += bias;
  return value;
}

// Declares the `value` that comes `i`th in the order of a row's codes, and its place `k` in the row.
#define DECODE_ONE(row_start, i)                                                                 \
  int start = (row_start) + (i) / BLOCK_LENGTH * BLOCK_UNITS;                                    \
  int j = (i) % BLOCK_LENGTH / (8 * WORDS) * (4 * WORDS);                                        \
  int word = (i) / 8 % WORDS;                                                                    \
  int high = (i) / 4 % 2;                                                                        \
  int k = (i) - (i) % BLOCK_LENGTH + FIRST_VALUE(FORMAT(apart), j, high) + 4 * word + (i) % 4;   \
  float value = value_of(FORMAT(codes)(start, j, word, high), (i) % 4, FORMAT(zero),             \
                         FORMAT(scale)(start, j, high), FORMAT(bias)(start, j, high));
