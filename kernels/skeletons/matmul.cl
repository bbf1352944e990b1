// Register-tiled C = A B. A group computes one tile of C, with ACROSS threads along a row. It walks
// k in slabs of DEPTH, fetching the next slab into registers while it multiplies the current one out
// of local memory.
//
// Local memory holds quads: four lines (rows of A, or columns of B) at one k. Of n quads, quad q
// holds lines q, q + n, q + 2 n and q + 3 n. Spaced so, neighbouring threads touch neighbouring
// elements of global memory in either layout, and no operand needs vector alignment.

#define DOWN (GROUP_SIZE / ACROSS)
#define A_QUADS (ROWS / 4)
#define B_QUADS (COLUMNS / 4)
#define OWN_A_QUADS (A_QUADS / DOWN)
#define OWN_B_QUADS (B_QUADS / ACROSS)

#define PITCH(x) (x##_QUADS + 1)  // padded, so that stores along k fall in different banks
#define SLAB(x) (DEPTH * (x##_QUADS + 1))
#define FETCH_LANES(x) (GROUP_SIZE / x##_QUADS)  // threads that share a quad's run of k
#define FETCHES(x) (DEPTH * x##_QUADS / GROUP_SIZE)

// Gives this thread a quad and a first k of every slab. Lines past the edge repeat the last one;
// their products are never stored.
#define PLAN_FETCH(x, slot, axis, first_line)                                             \
  int x##_quad = x##_ALONG_K ? LOCAL_ID / FETCH_LANES(x) : LOCAL_ID % x##_QUADS;          \
  int x##_k = x##_ALONG_K ? LOCAL_ID % FETCH_LANES(x) : LOCAL_ID / x##_QUADS;             \
  int x##_step = x##_ALONG_K ? 1 : STRIDE(slot, K);                                       \
  int x##_line[4];                                                                        \
  UNROLL for (int e = 0; e < 4; ++e) {                                                    \
    int line = min(first_line + x##_quad + e * x##_QUADS, EXTENT(axis) - 1);              \
    x##_line[e] = MATRIX_START(slot) + line * STRIDE(slot, axis);                         \
  }                                                                                       \
  QUAD x##_fetched[FETCHES(x)];

#define FETCH(x, slot, first_k, is_whole)                                                 \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                                           \
    int k = first_k + x##_k + f * FETCH_LANES(x);                                         \
    x##_fetched[f] = zero;                                                                \
    if (is_whole || k < EXTENT(K)) {                                                      \
      int along = k * x##_step;                                                           \
      x##_fetched[f] = MAKE_QUAD(QUAD, LOAD_##slot(x##_line[0] + along), LOAD_##slot(x##_line[1] + along), \
                                 LOAD_##slot(x##_line[2] + along), LOAD_##slot(x##_line[3] + along)); \
    }                                                                                     \
  }

#define STASH(x, page)                                                                    \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                                           \
    x##_slabs[page * SLAB(x) + (x##_k + f * FETCH_LANES(x)) * PITCH(x) + x##_quad] = x##_fetched[f]; \
  }

#define EMIT_COLUMN(column, sum) \
  if (column < EXTENT(N)) EMIT(row_start + column, sum)

KERNEL(SHARED(QUAD, A_slabs, 2 * SLAB(A)) SHARED(QUAD, B_slabs, 2 * SLAB(B)))
  LOCATE_TILE

  // Each 32 threads cover 4 x 8, in an order that halves the cycles of NVIDIA's local memory.
  int patch_number = LOCAL_ID / 32;
  int thread_row = patch_number / (ACROSS / 8) * 4 + LOCAL_ID / 16 % 2 * 2 + LOCAL_ID % 2;
  int thread_column = patch_number % (ACROSS / 8) * 8 + LOCAL_ID / 2 % 8;

  QUAD zero = MAKE_QUAD(QUAD, CAST(T, 0), CAST(T, 0), CAST(T, 0), CAST(T, 0));
  QUAD sums[4 * OWN_A_QUADS][OWN_B_QUADS];
  UNROLL for (int i = 0; i < 4 * OWN_A_QUADS; ++i) {
    UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) sums[i][j] = zero;
  }

  PLAN_FETCH(A, 1, M, first_row)
  PLAN_FETCH(B, 2, N, first_column)
  FETCH(A, 1, 0, false)
  FETCH(B, 2, 0, false)

  // Slabs alternate between two pages, so one barrier a slab is enough.
  int page = 0;
  for (int next_k = DEPTH; next_k < EXTENT(K) + DEPTH; next_k += DEPTH) {
    STASH(A, page)
    STASH(B, page)
    BARRIER();
    if (next_k + DEPTH <= EXTENT(K)) {
      FETCH(A, 1, next_k, true)
      FETCH(B, 2, next_k, true)
    } else {
      FETCH(A, 1, next_k, false)
      FETCH(B, 2, next_k, false)
    }
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      UNROLL for (int i = 0; i < OWN_A_QUADS; ++i) {
        QUAD a = A_slabs[page * SLAB(A) + k * PITCH(A) + thread_row + i * DOWN];
        UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) {
          QUAD b = B_slabs[page * SLAB(B) + k * PITCH(B) + thread_column + j * ACROSS];
          ADD_PRODUCT(sums[4 * i + 0][j], b, a.x)
          ADD_PRODUCT(sums[4 * i + 1][j], b, a.y)
          ADD_PRODUCT(sums[4 * i + 2][j], b, a.z)
          ADD_PRODUCT(sums[4 * i + 3][j], b, a.w)
        }
      }
    }
    page = 1 - page;
  }

  UNROLL for (int i = 0; i < 4 * OWN_A_QUADS; ++i) {
    int row = first_row + thread_row + i / 4 * DOWN + i % 4 * A_QUADS;
    if (row < EXTENT(M) && !is_spare) {
      int row_start = MATRIX_START(0) + row * STRIDE(0, M);
      UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) {
        int column = first_column + thread_column + j * ACROSS;
        EMIT_COLUMN(column, sums[i][j].x)
        EMIT_COLUMN(column + B_QUADS, sums[i][j].y)
        EMIT_COLUMN(column + 2 * B_QUADS, sums[i][j].z)
        EMIT_COLUMN(column + 3 * B_QUADS, sums[i][j].w)
      }
    }
  }

#if HAS_AFTER
  // Applied to `sums`, which only an unrolled loop can index, `after` would be compiled 64 times
  // over. So each thread loads what it has just stored.
  for (int i = 0; i < 4 * OWN_A_QUADS && !is_spare; ++i) {
    for (int j = 0; j < 4 * OWN_B_QUADS; ++j) {
      int row = first_row + thread_row + i * DOWN;
      int column = first_column + thread_column + j * ACROSS;
      if (row < EXTENT(M) && column < EXTENT(N)) APPLY_AFTER(STORED_RESULT)
    }
  }
#endif
END_KERNEL
