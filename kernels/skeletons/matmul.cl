// Register-tiled C = A B over the axes [batch, m, n, k]; operand 0 is C, 1 is A and 2 is B.
//
// A group of SIDE x SIDE threads computes one TILE x TILE block of C. It walks k in slabs of DEPTH,
// fetching the next slab into registers while it multiplies the current one out of local memory.
//
// Local memory holds quads: four lines (rows of A, or columns of B) at one k. Quad q holds lines q,
// q + QUADS, q + 2 QUADS and q + 3 QUADS. Spaced so, neighbouring threads touch neighbouring
// elements of global memory in either layout, and no operand needs vector alignment.

#define ACCUMULATE PARAMETER(0)
#define BATCH 0
#define M 1
#define N 2
#define K 3

#define QUADS (SIDE * QUADS_PER_THREAD)
#define TILE (4 * QUADS)
#define PITCH (QUADS + 1)  // padded, so that stores along k fall in different banks
#define SLAB (DEPTH * PITCH)
#define FETCH_LANES (GROUP_SIZE / QUADS)  // threads that share a quad's run of k
#define FETCHES (DEPTH / FETCH_LANES)

// Gives this thread a quad and a first k of every slab. Lines past the edge repeat the last one;
// their products are never stored.
#define PLAN_FETCH(x, slot, axis, first_line)                                         \
  bool x##_along_k = STRIDE(slot, K) == 1;                                            \
  int x##_quad = x##_along_k ? LOCAL_ID / FETCH_LANES : LOCAL_ID % QUADS;             \
  int x##_k = x##_along_k ? LOCAL_ID % FETCH_LANES : LOCAL_ID / QUADS;                \
  int x##_line[4];                                                                    \
  UNROLL for (int e = 0; e < 4; ++e) {                                                \
    int line = min(first_line + x##_quad + e * QUADS, EXTENT(axis) - 1);              \
    x##_line[e] = OFFSET(slot) + batch * STRIDE(slot, BATCH) + line * STRIDE(slot, axis); \
  }                                                                                   \
  QUAD x##_fetched[FETCHES];

#define FETCH(x, slot, first_k)                                                       \
  UNROLL for (int f = 0; f < FETCHES; ++f) {                                          \
    int along = min(first_k + x##_k + f * FETCH_LANES, EXTENT(K) - 1) * STRIDE(slot, K); \
    x##_fetched[f] = MAKE_QUAD(QUAD, LOAD_##slot(x##_line[0] + along), LOAD_##slot(x##_line[1] + along), \
                               LOAD_##slot(x##_line[2] + along), LOAD_##slot(x##_line[3] + along)); \
  }

#define STASH(x, first_k, page)                                                       \
  UNROLL for (int f = 0; f < FETCHES; ++f) {                                          \
    int k = x##_k + f * FETCH_LANES;                                                  \
    x##_slabs[page + k * PITCH + x##_quad] = first_k + k < EXTENT(K) ? x##_fetched[f] : zero; \
  }

#define EMIT(column, value)                                                           \
  if (column < EXTENT(N)) {                                                           \
    int index = row_start + column;                                                   \
    T total = value;                                                                  \
    if (ACCUMULATE != 0) total += LOAD_0(index);                                      \
    STORE(index, total);                                                              \
  }

KERNEL(SHARED(QUAD, a_slabs, 2 * SLAB) SHARED(QUAD, b_slabs, 2 * SLAB))
  int tile_rows = (EXTENT(M) + TILE - 1) / TILE;
  int tile_columns = (EXTENT(N) + TILE - 1) / TILE;
  int first_column = GROUP_ID % tile_columns * TILE;
  int first_row = GROUP_ID / tile_columns % tile_rows * TILE;
  int wanted_batch = GROUP_ID / tile_columns / tile_rows;  // the grid may have spare groups
  int batch = min(wanted_batch, EXTENT(BATCH) - 1);
  int thread_row = LOCAL_ID / SIDE;
  int thread_column = LOCAL_ID % SIDE;

  QUAD zero = MAKE_QUAD(QUAD, CAST(T, 0), CAST(T, 0), CAST(T, 0), CAST(T, 0));
  QUAD sums[4 * QUADS_PER_THREAD][QUADS_PER_THREAD];
  UNROLL for (int i = 0; i < 4 * QUADS_PER_THREAD; ++i) {
    UNROLL for (int j = 0; j < QUADS_PER_THREAD; ++j) sums[i][j] = zero;
  }

  PLAN_FETCH(a, 1, M, first_row)
  PLAN_FETCH(b, 2, N, first_column)
  FETCH(a, 1, 0)
  FETCH(b, 2, 0)

  // Slabs alternate between two pages, so one barrier a slab is enough.
  int page = 0;
  for (int first_k = 0; first_k < EXTENT(K); first_k += DEPTH) {
    STASH(a, first_k, page)
    STASH(b, first_k, page)
    BARRIER();
    FETCH(a, 1, first_k + DEPTH)
    FETCH(b, 2, first_k + DEPTH)
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      UNROLL for (int i = 0; i < QUADS_PER_THREAD; ++i) {
        QUAD a = a_slabs[page + k * PITCH + thread_row + i * SIDE];
        UNROLL for (int j = 0; j < QUADS_PER_THREAD; ++j) {
          QUAD b = b_slabs[page + k * PITCH + thread_column + j * SIDE];
          ADD_PRODUCT(sums[4 * i + 0][j], b, a.x)
          ADD_PRODUCT(sums[4 * i + 1][j], b, a.y)
          ADD_PRODUCT(sums[4 * i + 2][j], b, a.z)
          ADD_PRODUCT(sums[4 * i + 3][j], b, a.w)
        }
      }
    }
    page = SLAB - page;
  }

  UNROLL for (int i = 0; i < 4 * QUADS_PER_THREAD; ++i) {
    int row = first_row + thread_row + i / 4 * SIDE + i % 4 * QUADS;
    if (row < EXTENT(M) && batch == wanted_batch) {
      int row_start = OFFSET(0) + batch * STRIDE(0, BATCH) + row * STRIDE(0, M);
      UNROLL for (int j = 0; j < QUADS_PER_THREAD; ++j) {
        int column = first_column + thread_column + j * SIDE;
        EMIT(column, sums[i][j].x)
        EMIT(column + QUADS, sums[i][j].y)
        EMIT(column + 2 * QUADS, sums[i][j].z)
        EMIT(column + 3 * QUADS, sums[i][j].w)
      }
    }
  }

#ifdef EPILOGUE
  // Each thread revisits what it has just stored. Applied to `sums`, which only an unrolled loop can
  // index, the epilogue would be compiled 64 times over.
  for (int i = 0; i < 4 * QUADS_PER_THREAD && batch == wanted_batch; ++i) {
    for (int j = 0; j < 4 * QUADS_PER_THREAD; ++j) {
      int row = first_row + thread_row + i * SIDE;
      int column = first_column + thread_column + j * SIDE;
      if (row < EXTENT(M) && column < EXTENT(N)) {
        int at[OPERAND_COUNT];
        UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot) {
          at[slot] = OFFSET(slot) + batch * STRIDE(slot, BATCH) + row * STRIDE(slot, M) + column * STRIDE(slot, N);
        }
        EPILOGUE;
      }
    }
  }
#endif
END_KERNEL
