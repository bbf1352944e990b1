// A part of vectors.cl whose MATRIX is quantized, and whose vector is staged as bytes. A step takes
// WORDS words of each row's codes, with neighbouring lanes taking neighbouring ones. A thread has
// STEPS in flight. Those past the row's end repeat its last, so that their loads need no branch.

#define TEAM_ROWS ITEMS
#define STEPS_PER_BLOCK (BLOCK_LENGTH / (8 * WORDS))
#define FINISH_ROW APPLY_AFTER(sum)

// Codes that have eight bits are made signed. The others' zero is taken out of the sum, like a bias.
#define IS_SIGNED (FORMAT(zero) == 128)

{
  int lane = LOCAL_ID & (LANES - 1);
  int own_row = LOCAL_ID / LANES * TEAM_ROWS;
  int j = (lane & (STEPS_PER_BLOCK - 1)) * 4 * WORDS;
  int blocks_at_once = LANES / STEPS_PER_BLOCK;
  BEGIN_ROUNDS
    int blocks = own_row < rows ? DEPTH / BLOCK_LENGTH : 0;
    for (int first = lane / STEPS_PER_BLOCK; first < blocks; first += STEPS * blocks_at_once) {
      UNROLL for (int step = 0; step < STEPS; ++step) {
        bool is_spare = step > 0 && first + step * blocks_at_once >= blocks;
        int block = is_spare ? first : first + step * blocks_at_once;
        UNROLL for (int high = 0; high < 2; ++high) {
          int k = block * BLOCK_LENGTH + FIRST_VALUE(FORMAT(apart), j, high);
          uint header = is_spare ? 0u : headers[k >> 4];
          float total = (j & 15) == 0 ? SUM_IN(header) : 0.0f;  // once for the block
          uint x[WORDS];
#if WORDS == 4
          quad_uint pack = STAGED_PACK(k);
          UNROLL for (int word = 0; word < WORDS; ++word) x[word] = word_of(pack, word);
#else
          UNROLL for (int word = 0; word < WORDS; ++word) x[word] = STAGED_WORD(k + 4 * word);
#endif
          UNROLL for (int item = 0; item < TEAM_ROWS; ++item) {
            int start = ROW_START(item) + block * BLOCK_UNITS;
            int product = 0;
            UNROLL for (int word = 0; word < WORDS; ++word) {
              uint codes = FORMAT(codes)(start, j, word, high);
              product = BYTE_DOT(IS_SIGNED ? codes ^ 0x80808080u : codes, x[word], product);
            }
            float scale = FORMAT(scale)(start, j, high);
            float bias = FORMAT(zero) == 0 ? FORMAT(bias)(start, j, high) : -CAST(float, FORMAT(zero)) * scale;
            float term = scale * CAST(float, product);
            if (!IS_SIGNED) ADD_PRODUCT(term, bias, total)
            float factor = SCALE_IN(header);
            ADD_PRODUCT(sums[item], term, factor)
          }
        }
      }
    }
  END_ROUNDS
}
