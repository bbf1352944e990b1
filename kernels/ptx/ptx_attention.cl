// Attention on tensor cores. Tiles of K and V pass in turn through a ring of STAGES in shared memory.
// A thread has parts of two rows.

#define QUERY_COUNT ((KEY_FEATURES + 15) / 16 * 8)
#define SCORE_COUNT (COLUMNS / 2)
#define SUM_COUNT (DEPTH / 2)
#define ROW_OF(i) ((i) / 2 % 2)

// A tile holds each 32 keys in an order that gives a thread the scores of eight neighbours, so that it
// can load their mask at once. Score i is for element ELEMENT_OF(i) of the thread's pack i / 16.
#define KEY_IN_COLUMN(column) (((column) & ~30) | ((column) & 6) << 2 | ((column) & 24) >> 2)
#define FIRST_KEY_OF_PACK(pack) (32 * (pack) + LOCAL_ID % 4 * 8)
#define ELEMENT_OF(i) ((i) / 4 % 4 * 2 + (i) % 2)

// Even numbers are tiles of K, and odd ones tiles of V.
#define TILE_START(number) (arena + (uint)(number) % STAGES * 2 * COLUMNS * DEPTH)
#define KEY_TILE(number) make_tile(TILE_START(number), COLUMNS, DEPTH, true)
#define VALUE_TILE(number) make_tile(TILE_START(number), DEPTH, COLUMNS, false)

// The queries stay in registers, except for wgmma. There, CUDA 13.0's assembler may give their
// registers to the weights too.
#if USES_WGMMA
#define QUERY_TILE make_tile(arena + STAGES * 2 * COLUMNS * DEPTH, ROWS, DEPTH, true)
#define ADD_SCORES(k) multiply_tiles(scores, QUERY_TILE, KEY_TILE(number), k)
#else
#define ADD_SCORES(k) multiply_held(scores, queries + (k) / 4, KEY_TILE(number), k)
#endif

// As start_copy(), with the rows in the order above. Both K and V are stored with a row for each key.
INLINE void start_copy_of_keys(Tile tile, Address source, int leading, int keys, int features) {
  int rows_at_once = GROUP_SIZE / (DEPTH / 8);
  int row = (uint)LOCAL_ID / (DEPTH / 8);
  int column = (uint)LOCAL_ID % (DEPTH / 8) * 8;
  int keys_left = column < features ? keys - KEY_IN_COLUMN(row) : 0;
  Address from = source + 2 * ((Address)KEY_IN_COLUMN(row) * leading + column);
  UNROLL for (int done = 0; done < COLUMNS; done += rows_at_once) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(swizzled_address(tile, row + done, column)), "l"(from + 2 * (Address)KEY_IN_COLUMN(done) * leading),
                   "r"(KEY_IN_COLUMN(done) < keys_left ? 16 : 0)
                 : "memory");
  }
}

#define COPY_TILE(number, slot, features)                                                           \
  {                                                                                                 \
    int key = stripe * COLUMNS + (number) / 2 * KEY_STEP;                                           \
    if (key < key_end) {                                                                            \
      start_copy_of_keys(KEY_TILE(number), ADDRESS_OF(slot, at[slot] + key * STRIDE(slot, KEYS)),   \
                         STRIDE(slot, KEYS), key_end - key, features);                              \
    }                                                                                               \
    END_COPIES();                                                                                   \
  }
#define COPY_EITHER(number, is_key) \
  if (is_key) COPY_TILE(number, 2, KEY_FEATURES) else COPY_TILE(number, 3, VALUE_FEATURES)

#if IS_MASKED
#define MATRIX 4
#define FETCH_TILE_OF_MASK(first_key)                                                               \
  UNROLL for (int pack = 0; pack < COLUMNS / 32; ++pack) {                                          \
    int key = max(min((first_key) + FIRST_KEY_OF_PACK(pack), key_end - 1), 0);                      \
    UNROLL for (int side = 0; side < 2; ++side) FETCH_MASK(mask[side][pack], mask_at[side], key >> 3) \
  }
#else
#define FETCH_TILE_OF_MASK(first_key)
#endif

INLINE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// What another of the four threads that share a row has.
INLINE float from_neighbour(float x, int flipped_bits) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+f"(x) : "r"(flipped_bits));
  return x;
}

INLINE float highest_in_row(float x) {
  x = fmax(x, from_neighbour(x, 1));
  return fmax(x, from_neighbour(x, 2));
}

INLINE uint any_bits(quad_uint pack) { return pack.x | pack.y | pack.z | pack.w; }

KERNEL(ARENA)
  LOCATE_GROUP
  if (is_spare) return;
  UNROLL for (int number = 0; number < STAGES - 1; ++number) { COPY_EITHER(number, number % 2 == 0) }

  uint queries[QUERY_COUNT / 2];
  float scales[2];
  int last_keys[2];
#if IS_MASKED
  int mask_at[2];
  quad_uint mask[2][COLUMNS / 32][2];
#endif
  UNROLL for (int side = 0; side < 2; ++side) {
    int row = REAL_ROW(first_row + 16 * WARP + SUM_ROW(2 * side));
    int start = at[1] + ROW_OFFSET(1, row) + SUM_COLUMN(0);
    scales[side] = SCALE * LOG2_E;
    last_keys[side] = LAST_KEY_OF(row);
#if IS_MASKED
    mask_at[side] = at[4] + ROW_OFFSET(4, row);
#endif
    UNROLL for (int pair = 0; pair < QUERY_COUNT / 4; ++pair) queries[2 * pair + side] = 0;
#if QUERY_WIDTH == 16
    UNROLL for (int pair = 0; pair < KEY_FEATURES / 8; ++pair) queries[2 * pair + side] = LOAD_WORD(1, (start >> 1) + 4 * pair);
#else
    float x[KEY_FEATURES / 8][2];
    float largest = 0;
    UNROLL for (int pair = 0; pair < KEY_FEATURES / 8; ++pair) {
      asm volatile("ld.global.v2.f32 {%0, %1}, [%2];" : "=f"(x[pair][0]), "=f"(x[pair][1]) : "l"(ADDRESS_OF(1, start) + 32 * pair));
    }
    UNROLL for (int pair = 0; pair < KEY_FEATURES / 8; ++pair) largest = fmax(largest, fmax(fabs(x[pair][0]), fabs(x[pair][1])));
    largest = highest_in_row(largest);
    int exponent = QUERY_EXPONENT(largest);
    scales[side] *= TWO_TO(exponent);
    UNROLL for (int pair = 0; pair < KEY_FEATURES / 8; ++pair) {
      queries[2 * pair + side] = pack_halves(x[pair][0] * TWO_TO(-exponent), x[pair][1] * TWO_TO(-exponent));
    }
#endif
  }
#if USES_WGMMA
  UNROLL for (int i = 0; i < QUERY_COUNT; i += 2) {
    uint place = swizzled_address(QUERY_TILE, 16 * WARP + SUM_ROW(i), SUM_COLUMN(i));
    asm volatile("st.shared.b32 [%0], %1;" : : "r"(place), "r"(queries[i / 2]) : "memory");
  }
#endif
  FETCH_TILE_OF_MASK(stripe * COLUMNS)
  float sums[SUM_COUNT];
  UNROLL for (int i = 0; i < SUM_COUNT; ++i) sums[i] = 0;
  float highest[2] = {HIDDEN, HIDDEN};
  float totals[2] = {0, 0};
  float headroom = KEYS_ARE_F16 ? 1.0f : HEADROOM;  // f16 values are too small to need any
  int last_key_of_all = LAST_KEY_OF(first_row);

  for (int first_key = stripe * COLUMNS, number = 0; first_key < key_end; first_key += KEY_STEP, number += 2) {
    float scores[SCORE_COUNT];
    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) scores[i] = 0;
    KEEP_IN_PLACE(scores, SCORE_COUNT)
    AWAIT_COPIES(STAGES - 2);
    BEGIN_PRODUCTS();
    UNROLL for (int k = 0; k < KEY_FEATURES; k += 16) ADD_SCORES(k);
    END_PRODUCTS();
    COPY_EITHER(number + STAGES - 1, STAGES % 2 == 1)
#if IS_MASKED
    // Most tiles of most masks add nothing.
    uint mask_bits = 0;
    UNROLL for (int i = 0; i < COLUMNS / 16; ++i) {
      mask_bits |= any_bits(mask[i % 2][i / 2][0]) | any_bits(mask[i % 2][i / 2][MASK_WIDTH / 32]);
    }
#endif
    AWAIT_PRODUCTS(0);
    KEEP_IN_PLACE(scores, SCORE_COUNT)

    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) scores[i] *= scales[ROW_OF(i)];
#if IS_MASKED
    if (mask_bits != 0) {
      UNROLL for (int i = 0; i < SCORE_COUNT; ++i) {
        float added = UNPACK_MASK(mask[ROW_OF(i)][i / 16], ELEMENT_OF(i));
        scores[i] += MASK_TERM(added);
      }
    }
#endif
    if (first_key + COLUMNS - 1 > last_key_of_all) {
      UNROLL for (int i = 0; i < SCORE_COUNT; ++i) {
        if (first_key + FIRST_KEY_OF_PACK(i / 16) + ELEMENT_OF(i) > last_keys[ROW_OF(i)]) scores[i] = HIDDEN;
      }
    }

    float shifts[2] = {highest[0], highest[1]};
    float decays[2];
    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) shifts[ROW_OF(i)] = fmax(shifts[ROW_OF(i)], scores[i]);
    UNROLL for (int side = 0; side < 2; ++side) {
      float top = highest_in_row(shifts[side]);
      shifts[side] = top == HIDDEN ? 0 : top;
      decays[side] = power_of_two(highest[side] - shifts[side]);
      highest[side] = top;
      totals[side] *= decays[side];
    }
    uint weights[SCORE_COUNT / 2];
    UNROLL for (int i = 0; i < SCORE_COUNT; i += 2) {
      float first = power_of_two(scores[i] - shifts[ROW_OF(i)]) * headroom;
      float second = power_of_two(scores[i + 1] - shifts[ROW_OF(i)]) * headroom;
      totals[ROW_OF(i)] += first + second;
      weights[i / 2] = pack_halves(first, second);
    }
    UNROLL for (int i = 0; i < SUM_COUNT; ++i) sums[i] *= decays[ROW_OF(i)];

    KEEP_IN_PLACE(sums, SUM_COUNT)
    AWAIT_COPIES(STAGES - 2);
    BEGIN_PRODUCTS();
    UNROLL for (int k = 0; k < COLUMNS; k += 16) multiply_held(sums, weights + k / 4, VALUE_TILE(number + 1), k);
    END_PRODUCTS();
    FETCH_TILE_OF_MASK(first_key + KEY_STEP)
    COPY_EITHER(number + STAGES, STAGES % 2 == 0)
    AWAIT_PRODUCTS(0);
    KEEP_IN_PLACE(sums, SUM_COUNT)
  }

  UNROLL for (int side = 0; side < 2; ++side) {
    float total = totals[side] + from_neighbour(totals[side], 1);
    total += from_neighbour(total, 2);
    float factor = IS_STRIPED ? 1 : total == 0 ? 0 : 1 / total;
    int row = first_row + 16 * WARP + SUM_ROW(2 * side);
    if (row < row_end) {
      int start = at[0] + ROW_OFFSET(0, row);
      UNROLL for (int pair = 0; pair < VALUE_FEATURES / 8; ++pair) {
        Address place = ADDRESS_OF(0, start + SUM_COLUMN(0)) + OUTPUT_WIDTH * pair;
        float first = sums[4 * pair + 2 * side] * factor;
        float second = sums[4 * pair + 2 * side + 1] * factor;
#if OUTPUT_WIDTH == 16
        asm volatile("st.global.b32 [%0], %1;" : : "l"(place), "r"(pack_halves(first, second)) : "memory");
#else
        asm volatile("st.global.v2.f32 [%0], {%1, %2};" : : "l"(place), "f"(first), "f"(second) : "memory");
#endif
      }
      if (IS_STRIPED && LOCAL_ID % 4 == 0) {
        STORE_RESULT(start + LEVEL_FEATURE, LEVEL_OF(highest[side] * LN_2, headroom));
        STORE_RESULT(start + TOTAL_FEATURE, total);
      }
    }
  }
  FINISH_TILE
END_KERNEL
