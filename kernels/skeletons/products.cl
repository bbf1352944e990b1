// What every matmul kernel shares. The axes are [batch, m, n, k]; operand 0 is C, 1 is A and 2 is B.

#define ACCUMULATE PARAMETER(0)
#define BATCH 0
#define M 1
#define N 2
#define K 3

// Whether a factor's stored rows run along k. The default kernel takes every layout.
#ifdef A_LAYOUT
#define A_ALONG_K (A_LAYOUT == 1)
#define B_ALONG_K (B_LAYOUT == 1)
#else
#define A_ALONG_K (STRIDE(1, K) == 1)
#define B_ALONG_K (STRIDE(2, K) == 1)
#endif

#define MATRIX_START(slot) (OFFSET(slot) + batch * STRIDE(slot, BATCH))
#define PLACE_OF(slot) (MATRIX_START(slot) + row * STRIDE(slot, M) + column * STRIDE(slot, N))

// Elements from one stored row of a factor to the next; `axis` is its M or N.
#define LEADING(slot, axis, along_k) ((along_k) ? STRIDE(slot, axis) : STRIDE(slot, K))

// Gives the group a ROWS x COLUMNS tile of C. Groups that run together cover a squarish patch, so
// that they find each other's factors in the cache. The grid may have spare groups.
#define BAND 8
#define LOCATE_TILE                                                        \
  int tile_rows = (EXTENT(M) + ROWS - 1) / ROWS;                           \
  int tile_columns = (EXTENT(N) + COLUMNS - 1) / COLUMNS;                  \
  int tile = GROUP_ID % (tile_rows * tile_columns);                        \
  int band_start = tile / (BAND * tile_columns) * BAND;                    \
  int band_rows = min(BAND, tile_rows - band_start);                       \
  int in_band = tile - band_start * tile_columns;                          \
  int first_row = (band_start + in_band % band_rows) * ROWS;               \
  int first_column = in_band / band_rows * COLUMNS;                        \
  int batch = GROUP_ID / (tile_rows * tile_columns);                       \
  bool is_spare = batch >= EXTENT(BATCH);                                  \
  batch = min(batch, EXTENT(BATCH) - 1);

#define EMIT(index, sum)                           \
  {                                                \
    int emit_at = index;                           \
    T total = sum;                                 \
    if (ACCUMULATE != 0) total += LOAD_0(emit_at); \
    STORE(emit_at, total);                         \
  }
