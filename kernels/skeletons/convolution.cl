// A convolution in the tiles of register_tiles.cl. A is the weights, and B is fetched from the images.

#define A_AT(k) MAKE_QUAD(QUAD, LOAD_2(weights[0] + k), LOAD_2(weights[1] + k), LOAD_2(weights[2] + k), LOAD_2(weights[3] + k))
#define B_AT(k) MAKE_QUAD(QUAD, PIXEL_AT(0, k), PIXEL_AT(1, k), PIXEL_AT(2, k), PIXEL_AT(3, k))
#define PIXEL_AT(e, k)                                                                                  \
  (IS_INSIDE(tops[e] + DOWN_AT(k), lefts[e] + ALONG_AT(k))                                              \
       ? LOAD_1(starts[e] + CHANNEL_AT(k) * STRIDE(1, CHANNEL) + PIXEL_OFFSET(DOWN_AT(k), ALONG_AT(k))) \
       : 0.0f)

#define LOCATE_RESULT(i) int sum_row = i, own = first_output + ROW_OF_SUM(i);
#define IS_IN_OUTPUT (own < EXTENT(OUTPUT))
#define RESULT results[j][sum_row]

KERNEL(TILE_ARRAYS)
  LOCATE_TILE(ROWS, COLUMNS)
  PLAN_FETCH(A, true)
  PLAN_FETCH(B, false)
  int weights[4], tops[4], lefts[4], starts[4];
  UNROLL for (int e = 0; e < 4; ++e) {
    weights[e] = WEIGHTS_OF(FETCHED_LINE(A, e, first_output, EXTENT(OUTPUT)));
    PLAN_WINDOW(FETCHED_LINE(B, e, first_pixel, PIXEL_COUNT), tops[e], lefts[e], starts[e])
  }
  int depth = EXTENT(CHANNEL) * TAPS;
  MULTIPLY_TILE(depth)

  // Applied to `sums`, which only an unrolled loop can index, `after` would be compiled 64 times over.
  float results[4 * OWN_B_QUADS][4 * OWN_A_QUADS];
  UNROLL for (int i = 0; i < 4 * OWN_A_QUADS; ++i) {
    UNROLL for (int j = 0; j < OWN_B_QUADS; ++j) {
      results[4 * j][i] = sums[i][j].x;
      results[4 * j + 1][i] = sums[i][j].y;
      results[4 * j + 2][i] = sums[i][j].z;
      results[4 * j + 3][i] = sums[i][j].w;
    }
  }
  for (int j = 0; j < 4 * OWN_B_QUADS; ++j) {
    int pixel = first_pixel + COLUMN_OF_SUM(j / 4, j % 4);
    LOCATE_PIXEL(pixel)
    FINISH_RESULTS(pixel < PIXEL_COUNT && !is_spare ? 4 * OWN_A_QUADS : 0)
  }
END_KERNEL
