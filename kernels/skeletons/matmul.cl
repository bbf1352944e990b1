// The portable C = A B, in the tiles of register_tiles.cl.

#define PLAN_LINES(x, slot, axis, first_line)                                                   \
  PLAN_FETCH(x, x##_ALONG_K)                                                                    \
  int x##_step = x##_ALONG_K ? 1 : STRIDE(slot, K);                                             \
  int x##_line[4];                                                                              \
  UNROLL for (int e = 0; e < 4; ++e) {                                                          \
    x##_line[e] = MATRIX_START(slot) + FETCHED_LINE(x, e, first_line, EXTENT(axis)) * STRIDE(slot, axis); \
  }

#define LINES_AT(x, slot, along)                                                       \
  MAKE_QUAD(QUAD, LOAD_##slot(x##_line[0] + along), LOAD_##slot(x##_line[1] + along),  \
            LOAD_##slot(x##_line[2] + along), LOAD_##slot(x##_line[3] + along))
#define A_AT(k) LINES_AT(A, 1, k * A_step)
#define B_AT(k) LINES_AT(B, 2, k * B_step)

#define EMIT_COLUMN(j, e, sum)                          \
  if (first_column + COLUMN_OF_SUM(j, e) < EXTENT(N))   \
    EMIT(row_start + first_column + COLUMN_OF_SUM(j, e), sum)

KERNEL(TILE_ARRAYS)
  LOCATE_TILE
  PLAN_LINES(A, 1, M, first_row)
  PLAN_LINES(B, 2, N, first_column)
  MULTIPLY_TILE(EXTENT(K))

  UNROLL for (int i = 0; i < 4 * OWN_A_QUADS; ++i) {
    int row = first_row + ROW_OF_SUM(i);
    if (row < EXTENT(M) && !is_spare) {
      int row_start = MATRIX_START(0) + row * STRIDE(0, M);
      UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) {
        EMIT_COLUMN(j, 0, sums[i][j].x)
        EMIT_COLUMN(j, 1, sums[i][j].y)
        EMIT_COLUMN(j, 2, sums[i][j].z)
        EMIT_COLUMN(j, 3, sums[i][j].w)
      }
    }
  }

#if HAS_AFTER
  // Applied to `sums`, which only an unrolled loop can index, `after` would be compiled 64 times
  // over. So each thread loads what it has just stored.
#define LOCATE_RESULT(number)                                          \
  int row = first_row + thread_row + number / (4 * OWN_B_QUADS) * DOWN; \
  int column = first_column + thread_column + number % (4 * OWN_B_QUADS) * ACROSS;
#define IS_IN_OUTPUT (row < EXTENT(M) && column < EXTENT(N))
#define RESULT STORED_RESULT
  FINISH_RESULTS(is_spare ? 0 : 16 * OWN_A_QUADS * OWN_B_QUADS)
#endif
END_KERNEL
