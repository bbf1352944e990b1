// A part of vectors.cl whose MATRIX is quantized, and whose vector is f32. A team's rows share each
// load of the vector. A step takes WORDS words of each row's codes, with neighbouring lanes taking
// neighbouring ones.

#define TEAM_ROWS ITEMS
#define FINISH_ROW APPLY_AFTER(sum)
#define STEP_LENGTH (8 * WORDS)
#define STEPS_PER_BLOCK (BLOCK_LENGTH / STEP_LENGTH)
#define NEXT_OF_LANE(i) ((i) % STEP_LENGTH == 0 ? (i) + (LANES - 1) * STEP_LENGTH : (i))

// Element `e` of the vector's `word`th four from `k`, which is a multiple of four.
#ifdef STAGED_LENGTH
#define VECTOR_ELEMENT(k, word, e) STAGED(k, 4 * (word) + (e))
#else
#define VECTOR_ELEMENT(k, word, e) decode_f32(word_of(LOAD128(2, ((at[2] + (k)) >> 2) + (word)), e))
#endif

{
  int lane = LOCAL_ID & (LANES - 1);
  int own_row = LOCAL_ID / LANES * TEAM_ROWS;
  BEGIN_ROUNDS
  int blocks = own_row < rows ? DEPTH / BLOCK_LENGTH : 0;
  int starts[ITEMS];
  UNROLL for (int item = 0; item < ITEMS; ++item) starts[item] = ROW_START(item);

  // A thread keeps its place in each block. It has several places only in a tiny group.
  int blocks_at_once = max(LANES / STEPS_PER_BLOCK, 1);
  UNROLL for (int skipped = 0; skipped < STEPS_PER_BLOCK; skipped += GROUP_SIZE)
  for (int block = lane / STEPS_PER_BLOCK; block < blocks; block += blocks_at_once) {
    int j = ((lane & (STEPS_PER_BLOCK - 1)) + skipped) * 4 * WORDS;
    float x[2][4 * WORDS];
    float totals[2];
    UNROLL for (int high = 0; high < 2; ++high) {
      int first = block * BLOCK_LENGTH + FIRST_VALUE(FORMAT(apart), j, high);
      totals[high] = 0.0f;
      UNROLL for (int word = 0; word < WORDS; ++word) {
#ifdef STAGED_LENGTH
        UNROLL for (int e = 0; e < 4; ++e) x[high][4 * word + e] = VECTOR_ELEMENT(first, word, e);
#else
        quad_uint pack = LOAD128(2, ((at[2] + first) >> 2) + word);
        UNROLL for (int e = 0; e < 4; ++e) x[high][4 * word + e] = decode_f32(word_of(pack, e));
#endif
        UNROLL for (int e = 0; e < 4; ++e) totals[high] += x[high][4 * word + e];
      }
    }
    UNROLL for (int item = 0; item < ITEMS; ++item) {
      int start = starts[item] + block * BLOCK_UNITS;
      UNROLL for (int high = 0; high < 2; ++high) {
        float product = 0.0f;
        UNROLL for (int word = 0; word < WORDS; ++word) {
          uint codes = FORMAT(codes)(start, j, word, high);
          UNROLL for (int e = 0; e < 4; ++e) {
            float code = tiny_code(codes, e);
            ADD_PRODUCT(product, code, x[high][4 * word + e])
          }
        }
        float scale = FORMAT(scale)(start, j, high) * CODE_FACTOR;
        float bias = FORMAT(bias)(start, j, high);
        float shift = -CAST(float, FORMAT(zero)) / CODE_FACTOR;
        if (FORMAT(zero) != 0) ADD_PRODUCT(product, shift, totals[high])
        ADD_PRODUCT(sums[item], scale, product)
        if (FORMAT(zero) == 0) ADD_PRODUCT(sums[item], bias, totals[high])
      }
    }
  }

  float total = 0.0f;
  UNROLL for (int item = 0; item < ITEMS; ++item) total += sums[item];

  // Taking the zero and the bias out of the sums turns an infinity into NaN, and may overflow. So a
  // thread whose share is not finite does it again, a value at a time. A single loop is not
  // unrolled, which would take registers from the work above.
  int items_again = isnan(total) || isinf(total) ? ITEMS : 0;
  for (int item = 0; item < items_again; ++item) {
    float sum = 0.0f;
    for (int i = lane * STEP_LENGTH; i < blocks * BLOCK_LENGTH; i = NEXT_OF_LANE(i + 1)) {
      DECODE_ONE(ROW_START(item), i)
      sum += value * VECTOR_ELEMENT(k - i % 4, 0, i % 4);
    }
    UNROLL for (int other = 0; other < ITEMS; ++other) sums[other] = other == item ? sum : sums[other];
  }
  END_ROUNDS
}
