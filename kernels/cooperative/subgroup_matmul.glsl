// C = A B in 16 bits with VK_KHR_cooperative_matrix. The group passes slabs of DEPTH through one or two
// STAGES in shared memory, fetching the next while it multiplies one. Its subgroups, ACROSS along a
// row, each hold a part of the tile as fragments of FRAGMENT_M x FRAGMENT_N.

#define SUBGROUPS (GROUP_SIZE / SUBGROUP_SIZE)
#define PART_ROWS (ROWS * ACROSS / SUBGROUPS)
#define PART_COLUMNS (COLUMNS / ACROSS)
#define FRAGMENT_SIZE (FRAGMENT_M * FRAGMENT_N)
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>

// A slab is stored as its source is, in packs of eight. A spare pack in each row spreads the banks.
#define A_LINES ROWS
#define B_LINES COLUMNS
#define ROW_PACKS(x) ((x##_ALONG_K ? DEPTH : x##_LINES) / 8)
#define SLAB(x) ((x##_ALONG_K ? x##_LINES : DEPTH) * (ROW_PACKS(x) + 1))
#define FETCHES(x) (x##_LINES * DEPTH / 8 / GROUP_SIZE)

// Zeroes all but the first `count` halves.
uvec4 first_halves(uvec4 pack, int count) {
  ivec4 kept = ivec4(count) - ivec4(0, 2, 4, 6);
  return pack & mix(mix(uvec4(0), uvec4(0xffffu), equal(kept, ivec4(1))), uvec4(~0u), greaterThan(kept, ivec4(1)));
}

// Lines past the edge repeat the last ones; their products are never stored.
#define FETCH(x, slot, axis, first_line, first_k, is_whole)                                      \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                                                  \
    int row = (f * GROUP_SIZE + LOCAL_ID) / ROW_PACKS(x);                                        \
    int column = LOCAL_ID % ROW_PACKS(x) * 8;                                                    \
    int line = min(first_line + (x##_ALONG_K ? row : column), (EXTENT(axis) - 1) & (x##_ALONG_K ? ~0 : ~7)); \
    int k = first_k + (x##_ALONG_K ? column : row);                                              \
    x##_fetched[f] = uvec4(0);                                                                   \
    if (is_whole || k < EXTENT(K)) {                                                             \
      x##_fetched[f] = LOAD128(slot, (MATRIX_START(slot) + line * STRIDE(slot, axis) + k * STRIDE(slot, K)) >> 3); \
      if (!is_whole && x##_ALONG_K) x##_fetched[f] = first_halves(x##_fetched[f], EXTENT(K) - k); \
    }                                                                                            \
  }

#define STASH(x, page)                                                                           \
  UNROLL for (int f = 0; f < FETCHES(x); ++f) {                                                  \
    int pack = f * GROUP_SIZE + LOCAL_ID;                                                        \
    x##_slabs[page * SLAB(x) + pack + pack / ROW_PACKS(x)] = x##_fetched[f];                     \
  }

#define LOAD_FRAGMENT(fragment, x, line, k, is_row_major)                                        \
  coopMatLoad(fragment, x##_slabs,                                                               \
              page * SLAB(x) + (x##_ALONG_K ? (line) : (k)) * (ROW_PACKS(x) + 1) + (x##_ALONG_K ? (k) : (line)) / 8, \
              ROW_PACKS(x) + 1, is_row_major ? gl_CooperativeMatrixLayoutRowMajor : gl_CooperativeMatrixLayoutColumnMajor)

KERNEL(SHARED(uvec4, A_slabs, STAGES * SLAB(A)) SHARED(uvec4, B_slabs, STAGES * SLAB(B))
       SHARED(float, results, SUBGROUPS * FRAGMENT_SIZE))
  LOCATE_TILE
  if (is_spare) return;
  int subgroup = int(gl_SubgroupID);
  int part_row = subgroup / ACROSS * PART_ROWS;
  int part_column = subgroup % ACROSS * PART_COLUMNS;

  Sums sums[PART_ROWS / FRAGMENT_M][PART_COLUMNS / FRAGMENT_N];
  UNROLL for (int i = 0; i < PART_ROWS / FRAGMENT_M; ++i) {
    UNROLL for (int j = 0; j < PART_COLUMNS / FRAGMENT_N; ++j) sums[i][j] = Sums(0.0);
  }

  uvec4 A_fetched[FETCHES(A)];
  uvec4 B_fetched[FETCHES(B)];
  // The last slab may be short. It goes first, so that the loop checks nothing.
  int last_k = (EXTENT(K) - 1) / DEPTH * DEPTH;
  FETCH(A, 1, M, first_row, last_k, false)
  FETCH(B, 2, N, first_column, last_k, false)

  int page = 0;
  for (int next_k = 0; next_k <= last_k; next_k += DEPTH) {
    STASH(A, page)
    STASH(B, page)
    BARRIER();
    if (next_k < last_k) {
      FETCH(A, 1, M, first_row, next_k, true)
      FETCH(B, 2, N, first_column, next_k, true)
    }
    UNROLL for (int k = 0; k < DEPTH; k += FRAGMENT_K) {
      coopmat<Half, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB> b[PART_COLUMNS / FRAGMENT_N];
      UNROLL for (int j = 0; j < PART_COLUMNS / FRAGMENT_N; ++j) {
        LOAD_FRAGMENT(b[j], B, part_column + j * FRAGMENT_N, k, !B_ALONG_K);
      }
      UNROLL for (int i = 0; i < PART_ROWS / FRAGMENT_M; ++i) {
        coopmat<Half, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA> a;
        LOAD_FRAGMENT(a, A, part_row + i * FRAGMENT_M, k, A_ALONG_K);
        UNROLL for (int j = 0; j < PART_COLUMNS / FRAGMENT_N; ++j) sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
      }
    }
    if (STAGES == 1) BARRIER();
    page = STAGES - 1 - page;
  }

  // Which thread holds which sum is the driver's secret, so they leave through shared memory.
  // spirv-opt unrolls no loop that holds another, and `sums` would then not be in registers.
  UNROLL for (int i = 0; i < PART_ROWS / FRAGMENT_M; ++i) {
    UNROLL for (int j = 0; j < PART_COLUMNS / FRAGMENT_N; ++j) {
      coopMatStore(sums[i][j], results, subgroup * FRAGMENT_SIZE, FRAGMENT_N, gl_CooperativeMatrixLayoutRowMajor);
      subgroupBarrier();
      UNROLL for (int first = 0; first < FRAGMENT_SIZE; first += SUBGROUP_SIZE) {
        int e = first + int(gl_SubgroupInvocationID);
        int row = first_row + part_row + i * FRAGMENT_M + e / FRAGMENT_N;
        int column = first_column + part_column + j * FRAGMENT_N + e % FRAGMENT_N;
        if (row < EXTENT(M) && column < EXTENT(N)) EMIT(PLACE_OF(0), results[subgroup * FRAGMENT_SIZE + e])
      }
      subgroupBarrier();
    }
  }
END_KERNEL
