// A tile of C = A B, held in registers, with ACROSS threads along a row. A group walks k in slabs of
// DEPTH, fetching the next slab into registers while it multiplies the current one out of local memory.
// Its kernel defines A_AT(k) and B_AT(k), the quads that this thread fetches.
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

#define TILE_ARRAYS SHARED(QUAD, A_slabs, 2 * SLAB(A)) SHARED(QUAD, B_slabs, 2 * SLAB(B))

// Gives this thread a quad and a first k of every slab.
#define PLAN_FETCH(x, along_k)                                                \
  int x##_quad = (along_k) ? LOCAL_ID / FETCH_LANES(x) : LOCAL_ID % x##_QUADS; \
  int x##_k = (along_k) ? LOCAL_ID % FETCH_LANES(x) : LOCAL_ID / x##_QUADS;    \
  QUAD x##_fetched[FETCHES(x)];

// Lines past the edge repeat the last one; their products are never stored.
#define FETCHED_LINE(x, e, first_line, count) min(first_line + x##_quad + (e) * x##_QUADS, (count) - 1)

#define FETCH(x, first_k, depth, is_whole)                         \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                    \
    int k = first_k + x##_k + f * FETCH_LANES(x);                  \
    x##_fetched[f] = zero;                                         \
    if (is_whole || k < depth) x##_fetched[f] = x##_AT(k);         \
  }

#define STASH(x, page)                                                                    \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                                           \
    x##_slabs[page * SLAB(x) + (x##_k + f * FETCH_LANES(x)) * PITCH(x) + x##_quad] = x##_fetched[f]; \
  }

// Declares this thread's `sums`. Each 32 threads cover 4 x 8, in an order that halves the cycles of
// NVIDIA's local memory. Slabs alternate between two pages, so one barrier a slab is enough.
#define MULTIPLY_TILE(depth)                                                                    \
  int patch_number = LOCAL_ID / 32;                                                             \
  int thread_row = patch_number / (ACROSS / 8) * 4 + LOCAL_ID / 16 % 2 * 2 + LOCAL_ID % 2;      \
  int thread_column = patch_number % (ACROSS / 8) * 8 + LOCAL_ID / 2 % 8;                       \
  QUAD zero = MAKE_QUAD(QUAD, CAST(T, 0), CAST(T, 0), CAST(T, 0), CAST(T, 0));                  \
  QUAD sums[4 * OWN_A_QUADS][OWN_B_QUADS];                                                      \
  UNROLL for (int i = 0; i < 4 * OWN_A_QUADS; ++i) {                                            \
    UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) sums[i][j] = zero;                             \
  }                                                                                             \
  FETCH(A, 0, depth, false)                                                                     \
  FETCH(B, 0, depth, false)                                                                     \
  int page = 0;                                                                                 \
  for (int next_k = DEPTH; next_k < depth + DEPTH; next_k += DEPTH) {                           \
    STASH(A, page)                                                                              \
    STASH(B, page)                                                                              \
    BARRIER();                                                                                  \
    if (next_k + DEPTH <= depth) {                                                              \
      FETCH(A, next_k, depth, true)                                                             \
      FETCH(B, next_k, depth, true)                                                             \
    } else {                                                                                    \
      FETCH(A, next_k, depth, false)                                                            \
      FETCH(B, next_k, depth, false)                                                            \
    }                                                                                           \
    UNROLL for (int k = 0; k < DEPTH; ++k) {                                                    \
      UNROLL for (int i = 0; i < OWN_A_QUADS; ++i) {                                            \
        QUAD a = A_slabs[page * SLAB(A) + k * PITCH(A) + thread_row + i * DOWN];                \
        UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) {                                          \
          QUAD b = B_slabs[page * SLAB(B) + k * PITCH(B) + thread_column + j * ACROSS];         \
          ADD_PRODUCT(sums[4 * i + 0][j], b, a.x)                                               \
          ADD_PRODUCT(sums[4 * i + 1][j], b, a.y)                                               \
          ADD_PRODUCT(sums[4 * i + 2][j], b, a.z)                                               \
          ADD_PRODUCT(sums[4 * i + 3][j], b, a.w)                                               \
        }                                                                                       \
      }                                                                                         \
    }                                                                                           \
    page = 1 - page;                                                                            \
  }

// Where in the tile sums[i][j] has its element `e`.
#define ROW_OF_SUM(i) (thread_row + (i) / 4 * DOWN + (i) % 4 * A_QUADS)
#define COLUMN_OF_SUM(j, e) (thread_column + (j) * ACROSS + (e) * B_QUADS)
