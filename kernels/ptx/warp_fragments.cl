// The engine of skeletons/slabs.cl for mma.sync. Of each eight lines, four threads share one,
// and take a pack each. That reorders k, in the same way for both factors.

#define FRAGMENT_M 16
#define FRAGMENT_N 16
#define FRAGMENT_K 32
#define OWN_LINE (LOCAL_ID % 32 / 4)

// Two neighbouring lines' four packs then take all the banks.
#define PITCH (DEPTH / 8 | 4)

typedef struct {
  quad_uint sides[2];  // the first eight lines, and the second
} RowFragment, ColumnFragment;

typedef struct {
  float of_side[2][4];
} Sums;

INLINE uint PACK_HALVES(float low, float high) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

INLINE void add_half(float* sums, RowFragment rows, quad_uint columns, int word) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(word_of(rows.sides[0], word)), "r"(word_of(rows.sides[1], word)),
        "r"(word_of(rows.sides[0], word + 1)), "r"(word_of(rows.sides[1], word + 1)),
        "r"(word_of(columns, word)), "r"(word_of(columns, word + 1)));
}

#define CLEAR(sums) \
  UNROLL for (int e = 0; e < 8; ++e) sums.of_side[e / 4][e % 4] = 0;
#define LOAD_ROWS(fragment, pack) \
  UNROLL for (int side = 0; side < 2; ++side) fragment.sides[side] = slab[(pack) + (8 * side + OWN_LINE) * PITCH + LOCAL_ID % 4];
#define LOAD_COLUMNS LOAD_ROWS
#define ADD_FRAGMENTS(sums, rows, columns) \
  UNROLL for (int step = 0; step < 4; ++step) add_half(sums.of_side[step % 2], rows, columns.sides[step % 2], step / 2 * 2);
#define STORE_SUMS(sums, pack)                                                                       \
  UNROLL for (int e = 0; e < 8; ++e) {                                                               \
    int column = e / 4 * 8 + LOCAL_ID % 4 * 2 + e % 2;                                               \
    int row = e / 2 % 2 * 8 + OWN_LINE;                                                              \
    SHARED_WORD(slab[(pack) + column * STRIP_PITCH + row / 4], row % 4) = BITS_OF_FLOAT(sums.of_side[e / 4][e % 4]); \
  }
