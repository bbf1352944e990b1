// C = A B on tensor cores. Slabs of DEPTH pass through a ring of STAGES in shared memory, and are
// copied AHEAD slabs before they are multiplied.

// With stages to spare, one slab's products run on while the next's are issued.
#define OVERLAPPED (USES_WGMMA && STAGES > 3 ? 1 : 0)
#define AHEAD (STAGES - 1 - OVERLAPPED)
#define SUM_COUNT (ROWS * COLUMNS / GROUP_SIZE)

#define STAGE_START(stage) (arena + (stage) * 2 * DEPTH * (ROWS + COLUMNS))
#define A_TILE(stage) make_tile(STAGE_START(stage), ROWS, DEPTH, A_ALONG_K)
#define B_TILE(stage) make_tile(STAGE_START(stage) + 2 * DEPTH * ROWS, COLUMNS, DEPTH, B_ALONG_K)

#define COPY_FACTOR(tile, slot, axis, first_line, along_k, k)                                        \
  start_copy(tile, ADDRESS_OF(slot, MATRIX_START(slot) + first_line * STRIDE(slot, axis) + (k) * STRIDE(slot, K)), \
             LEADING(slot, axis, along_k), EXTENT(axis) - first_line, EXTENT(K) - (k))

#define COPY_SLAB(stage, k)                                             \
  if ((k) < EXTENT(K)) {                                                \
    COPY_FACTOR(A_TILE(stage), 1, M, first_row, A_ALONG_K, k);          \
    COPY_FACTOR(B_TILE(stage), 2, N, first_column, B_ALONG_K, k);       \
  }                                                                     \
  END_COPIES()

KERNEL(ARENA)
  LOCATE_TILE
  if (is_spare) return;

  UNROLL for (int stage = 0; stage < AHEAD; ++stage) { COPY_SLAB(stage, stage * DEPTH); }
  float sums[SUM_COUNT];
  UNROLL for (int i = 0; i < SUM_COUNT; ++i) sums[i] = 0;
  KEEP_IN_PLACE(sums, SUM_COUNT)

  uint stage = 0;
  for (int first_k = 0; first_k < EXTENT(K); first_k += DEPTH) {
    AWAIT_COPIES(AHEAD - 1);
    if (!USES_WGMMA) { COPY_SLAB((stage + AHEAD) % STAGES, first_k + AHEAD * DEPTH); }
    BEGIN_PRODUCTS();
    UNROLL for (int k = 0; k < DEPTH; k += 16) multiply_tiles(sums, A_TILE(stage), B_TILE(stage), k);
    END_PRODUCTS();
    if (USES_WGMMA) { COPY_SLAB((stage + AHEAD) % STAGES, first_k + AHEAD * DEPTH); }
    AWAIT_PRODUCTS(OVERLAPPED);
    stage = (stage + 1) % STAGES;
  }
  AWAIT_PRODUCTS(0);
  KEEP_IN_PLACE(sums, SUM_COUNT)

  UNROLL for (int i = 0; i < SUM_COUNT; i += 2) {
    int round = i / (COLUMNS / 2);
    int row = first_row + 16 * (round * WARPS + WARP) + SUM_ROW(i);
    int column = first_column + SUM_COLUMN(i % (COLUMNS / 2));
    int index = MATRIX_START(0) + row * STRIDE(0, M) + column;
    int room = row < EXTENT(M) ? EXTENT(N) - column : 0;
#if OUTPUT_WIDTH == 16
    STORE_PAIR(index, room, sums[i], sums[i + 1])
#else
    if (room >= 2 && (index & 1) == 0 && ACCUMULATE == 0) {
      asm volatile("st.global.v2.f32 [%0], {%1, %2};" : : "l"(ADDRESS_OF(0, index)), "f"(sums[i]), "f"(sums[i + 1]));
    } else {
      if (room >= 1) EMIT(index, sums[i])
      if (room >= 2) EMIT(index + 1, sums[i + 1])
    }
#endif
  }
END_KERNEL
