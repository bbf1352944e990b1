// C = A B in 16 bits, with the tiling within a group left to the driver. STAGES slabs are unrolled, so
// that it can overlap their loads.

#if A_LAYOUT == 1
#define DECLARE_A(name, edges) DECLARE_LAYOUT(name, edges, EXTENT(M), EXTENT(K), ALIGNED(STRIDE(1, M)))
#define A_PART(name, k) sliceTensorLayoutNV(name, first_row, ROWS, k, DEPTH)
#else
#define DECLARE_A(name, edges) DECLARE_LAYOUT(name, edges, EXTENT(K), EXTENT(M), ALIGNED(STRIDE(1, K)))
#define A_PART(name, k) sliceTensorLayoutNV(name, k, DEPTH, ALIGNED(first_row), ROWS), TRANSPOSITION
#endif

#if B_LAYOUT == 1
#define DECLARE_B(name, edges) DECLARE_LAYOUT(name, edges, EXTENT(N), EXTENT(K), ALIGNED(STRIDE(2, N)))
#define B_PART(name, k) sliceTensorLayoutNV(name, first_column, COLUMNS, k, DEPTH), TRANSPOSITION
#else
#define DECLARE_B(name, edges) DECLARE_LAYOUT(name, edges, EXTENT(K), EXTENT(N), ALIGNED(STRIDE(2, K)))
#define B_PART(name, k) sliceTensorLayoutNV(name, k, DEPTH, ALIGNED(first_column), COLUMNS)
#endif

#define ADD_SLAB(a_layout, b_layout)                                             \
  {                                                                              \
    Matrix(Half, ROWS, DEPTH, A) a;                                              \
    Matrix(Half, DEPTH, COLUMNS, B) b;                                           \
    coopMatLoadTensorNV(a, floats1, ALIGNED(MATRIX_START(1)), A_PART(a_layout, ALIGNED(k))); \
    coopMatLoadTensorNV(b, floats2, ALIGNED(MATRIX_START(2)), B_PART(b_layout, ALIGNED(k))); \
    sums = coopMatMulAdd(a, b, sums);                                            \
    k += DEPTH;                                                                  \
  }

// The lines that can be read: across k, a stored row has room up to a multiple of 8.
#define READABLE(axis, along_k) (along_k ? EXTENT(axis) : (EXTENT(axis) + 7) & ~7)

// Nothing says how a matrix would be rounded to bf16, so that is stored an element at a time.
float emitted(const in uint down, const in uint along, const in float sum, const in int batch,
              const in int first_row, const in int first_column) {
  int row = first_row + int(down);
  int column = first_column + int(along);
  if (row < EXTENT(M) && column < EXTENT(N)) EMIT(PLACE_OF(0), sum)
  return sum;
}

KERNEL(NO_SHARED_ARRAYS)
  LOCATE_TILE
  if (is_spare) return;

  // A tile at the edge moves inward, where it needs no checks. It then repeats some of its
  // neighbour's results, bit for bit, which would be wrong only if they were added to C.
  int last_row = READABLE(M, A_ALONG_K) - ROWS;
  int last_column = READABLE(N, B_ALONG_K) - COLUMNS;
  if (ACCUMULATE == 0 && last_row >= 0) first_row = min(first_row, last_row);
  if (ACCUMULATE == 0 && last_column >= 0) first_column = min(first_column, last_column);
  int unchecked_depth = first_row <= last_row && first_column <= last_column ? EXTENT(K) : 0;

  DECLARE_A(a_unchecked, Unchecked)
  DECLARE_B(b_unchecked, Unchecked)
  DECLARE_A(a_checked, Checked)
  DECLARE_B(b_checked, Checked)
  Matrix(float, ROWS, COLUMNS, Accumulator) sums = Matrix(float, ROWS, COLUMNS, Accumulator)(0.0);
  int k = 0;
  [[dont_unroll]] while (k + STAGES * DEPTH <= unchecked_depth) {
    UNROLL for (int stage = 0; stage < STAGES; ++stage) ADD_SLAB(a_unchecked, b_unchecked)
  }
  [[dont_unroll]] while (k + DEPTH <= unchecked_depth) ADD_SLAB(a_unchecked, b_unchecked)
  [[dont_unroll]] while (k < EXTENT(K)) ADD_SLAB(a_checked, b_checked)

#if MULTIPLIES_BF16 && OUTPUT_WIDTH == 16
  coopMatPerElementNV(sums, sums, emitted, batch, first_row, first_column);
#else
  DECLARE_LAYOUT(c_layout, Checked, EXTENT(M), EXTENT(N), ALIGNED(STRIDE(0, M)))
  c_layout = sliceTensorLayoutNV(c_layout, first_row, ROWS, first_column, COLUMNS);
#if OUTPUT_WIDTH == 16
  Matrix(float16_t, ROWS, COLUMNS, Accumulator) result = Matrix(float16_t, ROWS, COLUMNS, Accumulator)(sums);
#else
  Matrix(float, ROWS, COLUMNS, Accumulator) result = sums;
  if (ACCUMULATE != 0) {
    coopMatLoadTensorNV(result, floats0, ALIGNED(MATRIX_START(0)), c_layout);
    result += sums;
  }
#endif
  if (first_row + ROWS <= EXTENT(M) && first_column + COLUMNS <= EXTENT(N) && (first_column & 7) == 0) {
    DECLARE_LAYOUT(c_unchecked, Unchecked, EXTENT(M), EXTENT(N), ALIGNED(STRIDE(0, M)))
    coopMatStoreTensorNV(result, floats0, ALIGNED(MATRIX_START(0)),
                         sliceTensorLayoutNV(c_unchecked, first_row, ROWS, ALIGNED(first_column), COLUMNS));
  } else {
    coopMatStoreTensorNV(result, floats0, ALIGNED(MATRIX_START(0)), c_layout);
  }
#endif
END_KERNEL
