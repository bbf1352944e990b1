// Quantized rows times many vectors of f16, which are the columns of slabs.cl. A group decodes the rows
// on their way to local memory, and fetches one slab while it multiplies the one before.

#define VECTOR_AXIS (RANK - 4)
#define ROW_AXIS (RANK - 3)
#define BLOCK_COUNT EXTENT(RANK - 2)
#define PLACE_OF(slot) (at[slot] + vector * STRIDE(slot, VECTOR_AXIS) + row * STRIDE(slot, ROW_AXIS))
#define START_OF_ROW(row) (at[1] + min(row, EXTENT(ROW_AXIS) - 1) * STRIDE(1, ROW_AXIS))
#define START_OF_VECTOR(vector) (at[2] + min(vector, EXTENT(VECTOR_AXIS) - 1) * STRIDE(2, VECTOR_AXIS))

// A piece is WORDS words of a row's codes, which make as many packs. A slab has the first pack of
// each of its pieces, then the second, and so on. The order of k is free, if both factors share it.
#define PIECES (DEPTH / 8 / WORDS)
#define PIECES_IN_BLOCK (BLOCK_LENGTH / 8 / WORDS)
#define J_OF(piece) (((piece) & (PIECES_IN_BLOCK - 1)) * 4 * WORDS)
#define BLOCK_OF(piece) CAST(int, CAST(uint, min(piece, piece_count - 1)) / CAST(uint, PIECES_IN_BLOCK))
#define OWN_PIECES (ROWS * PIECES / GROUP_SIZE)
#define OWN_PACKS (COLUMNS * DEPTH / 8 / GROUP_SIZE)

#define FETCH(first_piece)                                                                           \
  UNROLL for (int own = 0; own < OWN_PIECES; ++own) {                                                \
    int piece = (first_piece) + LOCAL_ID % PIECES;                                                   \
    int start = START_OF_ROW(first_row + LINE_OF(own, PIECES)) + BLOCK_OF(piece) * BLOCK_UNITS;      \
    int j = J_OF(piece);                                                                             \
    UNROLL for (int high = 0; high < 2; ++high) {                                                    \
      UNROLL for (int word = 0; word < WORDS; ++word) codes[own][high * WORDS + word] = FORMAT(codes)(start, j, word, high); \
      scales[own][high] = FORMAT(scale)(start, j, high);                                             \
      biases[own][high] = FORMAT(bias)(start, j, high);                                              \
    }                                                                                                \
  }                                                                                                  \
  UNROLL for (int own = 0; own < OWN_PACKS; ++own) {                                                 \
    int piece = (first_piece) + LOCAL_ID % PIECES;                                                   \
    int pack = LOCAL_ID / PIECES % WORDS;                                                            \
    int k = BLOCK_OF(piece) * BLOCK_LENGTH + FIRST_VALUE(FORMAT(apart), J_OF(piece), pack / (WORDS / 2)); \
    packs[own] = LOAD128(2, ((START_OF_VECTOR(first_vector + LINE_OF(own, DEPTH / 8)) + k) >> 3) + pack % (WORDS / 2)); \
  }

// Past the end of k, the vectors are zeros.
#define STASH(is_past_end)                                                                           \
  UNROLL for (int own = 0; own < OWN_PIECES; ++own) {                                                \
    UNROLL for (int pack = 0; pack < WORDS; ++pack) {                                                \
      float scale = scales[own][pack / (WORDS / 2)];                                                 \
      float bias = FORMAT(zero) == 0 ? biases[own][pack / (WORDS / 2)] : -CAST(float, FORMAT(zero)) * scale; \
      reach = max(reach, max(magnitude_of(256.0f * scale), magnitude_of(bias)));                     \
      slab[LINE_OF(own, PIECES) * PITCH + pack * PIECES + LOCAL_ID % PIECES] =                       \
          halves_of(codes[own][2 * pack], codes[own][2 * pack + 1], scale * CODE_FACTOR, bias);      \
    }                                                                                                \
  }                                                                                                  \
  UNROLL for (int own = 0; own < OWN_PACKS; ++own) {                                                 \
    if (is_past_end) packs[own] = MAKE_QUAD(quad_uint, 0u, 0u, 0u, 0u);                              \
    slab[(ROWS + LINE_OF(own, DEPTH / 8)) * PITCH + LOCAL_ID % (DEPTH / 8)] = packs[own];            \
  }                                                                                                  \
  BARRIER();

FUNCTION uint magnitude_of(float x) { return BITS_OF_FLOAT(x) & 0x7fffffffu; }

FUNCTION uint pair_of(uint codes, int first, float scale, float bias) {
  float values[2];
  UNROLL for (int e = 0; e < 2; ++e) {
    float code = tiny_code(codes, first + e);
    values[e] = bias;
    ADD_PRODUCT(values[e], code, scale)
  }
  return PACK_HALVES(values[0], values[1]);
}

FUNCTION quad_uint halves_of(uint first, uint second, float scale, float bias) {
  return MAKE_QUAD(quad_uint, pair_of(first, 0, scale, bias), pair_of(first, 2, scale, bias),
                   pair_of(second, 0, scale, bias), pair_of(second, 2, scale, bias));
}

KERNEL(SLAB_ARRAY SHARED(uint, overflows, 1))
  int vector_tiles = (EXTENT(VECTOR_AXIS) + COLUMNS - 1) / COLUMNS;
  int row_tiles = (EXTENT(ROW_AXIS) + ROWS - 1) / ROWS;
  int first_vector = GROUP_ID % vector_tiles * COLUMNS;
  int first_row = GROUP_ID / vector_tiles % row_tiles * ROWS;
  if (GROUP_ID >= PARAMETER(0)) return;
  LOCATE(GROUP_ID / vector_tiles / row_tiles, VECTOR_AXIS)
#if CHOICE
  if (CHOICE_IN(CHOICE) < 0) return;
  CHOOSE_MATRIX(CHOICE)
#endif
  int piece_count = BLOCK_COUNT * PIECES_IN_BLOCK;
  if (LOCAL_ID == 0) overflows[0] = 0u;

  DECLARE_SUMS
  uint codes[OWN_PIECES][2 * WORDS];
  float scales[OWN_PIECES][2];
  float biases[OWN_PIECES][2];
  quad_uint packs[OWN_PACKS];
  uint reach = 0u;  // no decoded value is over twice this
  FETCH(0)
  int next = PIECES;
  for (; next < piece_count; next += PIECES) {
    STASH(false)
    FETCH(next)
    MULTIPLY_SLAB
  }
  STASH(next - PIECES + LOCAL_ID % PIECES >= piece_count)
  if (reach > BITS_OF_FLOAT(32000.0f)) overflows[0] = 1u;
  MULTIPLY_SLAB

  BEGIN_STRIPS
    for (int number = 0; number < SUMS_IN_STRIP; ++number) {
      LOCATE_SUM(number)
      int row = first_row + tile_row;
      int vector = first_vector + tile_column;
      float sum = STRIP_SUM;
      if (row < EXTENT(ROW_AXIS) && vector < EXTENT(VECTOR_AXIS)) {
        // No real model has weights past the range of f16, so those take their time.
        if (overflows[0] != 0u) {
          sum = 0.0f;
          for (int i = 0; i < BLOCK_COUNT * BLOCK_LENGTH; ++i) {
            DECODE_ONE(START_OF_ROW(row), i)
            sum += value * decode_f16(LOAD16(2, START_OF_VECTOR(vector) + k));
          }
        }
        APPLY_AFTER(sum)
      }
    }
  END_STRIPS
END_KERNEL
