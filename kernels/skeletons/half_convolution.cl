// A convolution of f16, whose pixels are the rows of slabs.cl and whose outputs are its columns. A pack
// is eight channels at one pixel of the window. A thread fetches the same pack of each of its lines.

#define PACKS (DEPTH / 8)
#define OWN_PIXELS (ROWS * PACKS / GROUP_SIZE)
#define OWN_OUTPUTS (COLUMNS * PACKS / GROUP_SIZE)
#define PACKS_IN_RUN (PACKED_CHANNELS / 8)

#if PACKS_IN_RUN > 1
#define DECLARE_PIXELS quad_uint pixels[OWN_PIXELS];
#define FETCH_PIXEL(own, index, channels)               \
  pixels[own] = MAKE_QUAD(quad_uint, 0u, 0u, 0u, 0u);   \
  if (channels > 0) pixels[own] = LOAD128(1, (index) >> 3);
#define PIXEL_PACK(own) pixels[own]
#else
// The halves are joined only in STASH, or the thread would wait for its loads in FETCH.
#define DECLARE_PIXELS uint halves[OWN_PIXELS][8];
#define FETCH_PIXEL(own, index, channels)                                                                  \
  UNROLL for (int e = 0; e < 8; ++e) {                                                                     \
    halves[own][e] = 0u;                                                                                   \
    if ((HAS_WHOLE_PACKS != 0 ? 0 : e) < channels) halves[own][e] = LOAD16(1, index + e * STRIDE(1, CHANNEL)); \
  }
#define PAIR(own, word) (halves[own][2 * word] | halves[own][2 * word + 1] << 16)
#define PIXEL_PACK(own) MAKE_QUAD(quad_uint, PAIR(own, 0), PAIR(own, 1), PAIR(own, 2), PAIR(own, 3))
#endif

#define FETCH(first_pack)                                                                            \
  {                                                                                                  \
    int pack = (first_pack) + LOCAL_ID % PACKS;                                                      \
    int run = pack / PACKS_IN_RUN;                                                                   \
    int channel = PACKED_CHANNELS * CHANNEL_AT(run) + pack % PACKS_IN_RUN * 8;                       \
    int offset = channel * STRIDE(1, CHANNEL) + PIXEL_OFFSET(DOWN_AT(run), ALONG_AT(run));           \
    UNROLL for (int own = 0; own < OWN_PIXELS; ++own) {                                              \
      bool is_inside = IS_INSIDE(tops[own] + DOWN_AT(run), lefts[own] + ALONG_AT(run));              \
      int channels = is_inside ? EXTENT(CHANNEL) - channel : 0;                                      \
      FETCH_PIXEL(own, starts[own] + offset, channels)                                               \
    }                                                                                                \
    UNROLL for (int own = 0; own < OWN_OUTPUTS; ++own) {                                             \
      int line = min(first_output + LINE_OF(own, PACKS), EXTENT(OUTPUT) - 1);                        \
      weights[own] = MAKE_QUAD(quad_uint, 0u, 0u, 0u, 0u);                                           \
      if (pack < pack_count) weights[own] = LOAD128(2, (WEIGHTS_OF(line) >> 3) + pack);              \
    }                                                                                                \
  }

#define STASH                                                                                        \
  UNROLL for (int own = 0; own < OWN_PIXELS; ++own) {                                                \
    slab[LINE_OF(own, PACKS) * PITCH + LOCAL_ID % PACKS] = PIXEL_PACK(own);                          \
  }                                                                                                  \
  UNROLL for (int own = 0; own < OWN_OUTPUTS; ++own) {                                               \
    slab[(ROWS + LINE_OF(own, PACKS)) * PITCH + LOCAL_ID % PACKS] = weights[own];                    \
  }                                                                                                  \
  BARRIER();

#define LOCATE_RESULT(number) LOCATE_SUM(number) int own = first_output + tile_column;
#define IS_IN_OUTPUT (pixel < PIXEL_COUNT && own < EXTENT(OUTPUT))
#define RESULT STRIP_SUM

KERNEL(SLAB_ARRAY)
  LOCATE_TILE(COLUMNS, ROWS)
  if (is_spare) return;
  int tops[OWN_PIXELS], lefts[OWN_PIXELS], starts[OWN_PIXELS];
  UNROLL for (int own = 0; own < OWN_PIXELS; ++own) {
    PLAN_WINDOW(min(first_pixel + LINE_OF(own, PACKS), PIXEL_COUNT - 1), tops[own], lefts[own], starts[own])
  }
  int pack_count = (EXTENT(CHANNEL) + 7) / 8 * TAPS;

  DECLARE_SUMS
  DECLARE_PIXELS
  quad_uint weights[OWN_OUTPUTS];
  FETCH(0)
  for (int next = PACKS; next < pack_count + PACKS; next += PACKS) {
    STASH
    FETCH(next)
    MULTIPLY_SLAB
  }

  int pixel = first_pixel + LOCAL_ID % ROWS;
  LOCATE_PIXEL(pixel)
  BEGIN_STRIPS
    FINISH_RESULTS(SUMS_IN_STRIP)
  END_STRIPS
END_KERNEL
