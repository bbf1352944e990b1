// Attention on tensor cores. The queries stay in registers, and tiles of K and V pass in turn through
// a ring of STAGES in shared memory. A thread has parts of two rows.

#define SCORE_COUNT (COLUMNS / 2)
#define SUM_COUNT (DEPTH / 2)
#define ROW_OF(i) ((i) / 2 % 2)

// Even numbers are tiles of K, and odd ones tiles of V.
#define TILE_START(number) (arena + (uint)(number) % STAGES * 2 * COLUMNS * DEPTH)
#define KEY_TILE(number) make_tile(TILE_START(number), COLUMNS, DEPTH, true)
#define VALUE_TILE(number) make_tile(TILE_START(number), DEPTH, COLUMNS, false)

// Both are stored with a row for each key.
#define COPY_TILE(number, slot)                                                                     \
  if ((number) / 2 * COLUMNS < key_count) {                                                         \
    int key = (number) / 2 * COLUMNS;                                                               \
    start_copy(KEY_TILE(number), ADDRESS_OF(slot, at[slot] + key * STRIDE(slot, KEYS)),             \
               STRIDE(slot, KEYS), key_count - key, EXTENT(FEATURES));                              \
  }                                                                                                 \
  END_COPIES()
#define COPY_EITHER(number, is_key) \
  if (is_key) { COPY_TILE(number, 2); } else { COPY_TILE(number, 3); }

INLINE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// What another of the four threads that share a row has.
INLINE float from_neighbour(float x, int flipped_bits) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+f"(x) : "r"(flipped_bits));
  return x;
}

KERNEL(ARENA)
  LOCATE_QUERIES
  UNROLL for (int number = 0; number < STAGES - 1; ++number) { COPY_EITHER(number, number % 2 == 0) }

  int warp_query = first_query + 16 * WARP;
  uint queries[SUM_COUNT / 2];
  float sums[SUM_COUNT];
  UNROLL for (int i = 0; i < SUM_COUNT; i += 2) {
    int query = warp_query + SUM_ROW(i);
    int index = at[1] + query * STRIDE(1, QUERIES) + SUM_COLUMN(i);
    bool is_present = query < EXTENT(QUERIES) && SUM_COLUMN(i) < EXTENT(FEATURES);
    queries[i / 2] = is_present ? LOAD16(1, index) | LOAD16(1, index + 1) << 16 : 0;
    sums[i] = sums[i + 1] = 0;
  }
  float highest[2] = {HIDDEN, HIDDEN};
  float totals[2] = {0, 0};

  for (int first_key = 0, number = 0; first_key < key_count; first_key += COLUMNS, number += 2) {
    float scores[SCORE_COUNT];
    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) scores[i] = 0;
    KEEP_IN_PLACE(scores, SCORE_COUNT)
    AWAIT_COPIES(STAGES - 2);
    BEGIN_PRODUCTS();
    UNROLL for (int k = 0; k < DEPTH; k += 16) multiply_held(scores, queries + k / 4, KEY_TILE(number), k);
    END_PRODUCTS();
    COPY_EITHER(number + STAGES - 1, STAGES % 2 == 1)
    AWAIT_PRODUCTS(0);
    KEEP_IN_PLACE(scores, SCORE_COUNT)

    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) scores[i] *= SCALE;
    if (first_key + COLUMNS - 1 > LAST_KEY_OF(first_query)) {
      UNROLL for (int i = 0; i < SCORE_COUNT; ++i) {
        if (first_key + SUM_COLUMN(i) > LAST_KEY_OF(warp_query + SUM_ROW(i))) scores[i] = HIDDEN;
      }
    }

    float shifts[2] = {highest[0], highest[1]};
    float decays[2];
    UNROLL for (int i = 0; i < SCORE_COUNT; ++i) shifts[ROW_OF(i)] = fmax(shifts[ROW_OF(i)], scores[i]);
    UNROLL for (int row = 0; row < 2; ++row) {
      float top = fmax(shifts[row], from_neighbour(shifts[row], 1));
      top = fmax(top, from_neighbour(top, 2));
      shifts[row] = top == HIDDEN ? 0 : top;
      decays[row] = power_of_two(highest[row] - shifts[row]);
      highest[row] = top;
      totals[row] *= decays[row];
    }
    uint weights[SCORE_COUNT / 2];
    UNROLL for (int i = 0; i < SCORE_COUNT; i += 2) {
      float first = power_of_two(scores[i] - shifts[ROW_OF(i)]);
      float second = power_of_two(scores[i + 1] - shifts[ROW_OF(i)]);
      totals[ROW_OF(i)] += first + second;
      weights[i / 2] = pack_halves(first, second);
    }
    UNROLL for (int i = 0; i < SUM_COUNT; ++i) sums[i] *= decays[ROW_OF(i)];

    KEEP_IN_PLACE(sums, SUM_COUNT)
    AWAIT_COPIES(STAGES - 2);
    BEGIN_PRODUCTS();
    UNROLL for (int k = 0; k < COLUMNS; k += 16) multiply_held(sums, weights + k / 4, VALUE_TILE(number + 1), k);
    END_PRODUCTS();
    COPY_EITHER(number + STAGES, STAGES % 2 == 0)
    AWAIT_PRODUCTS(0);
    KEEP_IN_PLACE(sums, SUM_COUNT)
  }

  UNROLL for (int row = 0; row < 2; ++row) {
    totals[row] += from_neighbour(totals[row], 1);
    totals[row] += from_neighbour(totals[row], 2);
    totals[row] = totals[row] == 0 ? 0 : 1 / totals[row];
  }
  UNROLL for (int i = 0; i < SUM_COUNT; i += 2) {
    int query = warp_query + SUM_ROW(i);
    int room = query < EXTENT(QUERIES) ? EXTENT(FEATURES) - SUM_COLUMN(i) : 0;
    int index = at[0] + query * STRIDE(0, QUERIES) + SUM_COLUMN(i);
    STORE_PAIR(index, room, sums[i] * totals[ROW_OF(i)], sums[i + 1] * totals[ROW_OF(i)])
  }
  FINISH_TILE
END_KERNEL
