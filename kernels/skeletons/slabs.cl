// Products of f16 on matrix units, for kernels that work out their factors on the way to local memory.
// A group takes ROWS rows and COLUMNS columns, and passes slabs of DEPTH: first the rows, then the columns.
//
// Its subgroups, ACROSS along the columns, each hold a part of the results as fragments. An engine
// has defined those, and how far apart the slab's lines are, which is PITCH packs of eight values.

#define LINE_OF(own, in_line) (((own) * GROUP_SIZE + LOCAL_ID) / (in_line))
#define PART_ROWS (ROWS * ACROSS * SUBGROUP_SIZE / GROUP_SIZE)
#define PART_COLUMNS (COLUMNS / ACROSS)
#define DOWN (PART_ROWS / FRAGMENT_M)
#define ALONG (PART_COLUMNS / FRAGMENT_N)

// The results leave through the slab's memory, a strip at a time: one column of each part's fragments.
#define STRIP_PITCH (ROWS / 4 + 1)
#define STRIP_SIZE (ACROSS * FRAGMENT_N * STRIP_PITCH)
#define SLAB_SIZE ((ROWS + COLUMNS) * PITCH)
#define SLAB_ARRAY SHARED(quad_uint, slab, SLAB_SIZE > STRIP_SIZE ? SLAB_SIZE : STRIP_SIZE)

#define DECLARE_SUMS                                              \
  int part = LOCAL_ID / SUBGROUP_SIZE % ACROSS;                   \
  int part_row = LOCAL_ID / SUBGROUP_SIZE / ACROSS * PART_ROWS;   \
  Sums sums[DOWN][ALONG];                                         \
  UNROLL for (int i = 0; i < DOWN; ++i) {                         \
    UNROLL for (int j = 0; j < ALONG; ++j) CLEAR(sums[i][j])      \
  }

#define MULTIPLY_SLAB                                                                                \
  UNROLL for (int k = 0; k < DEPTH; k += FRAGMENT_K) {                                               \
    RowFragment down[DOWN];                                                                          \
    UNROLL for (int i = 0; i < DOWN; ++i) LOAD_ROWS(down[i], (part_row + i * FRAGMENT_M) * PITCH + k / 8) \
    UNROLL for (int j = 0; j < ALONG; ++j) {                                                         \
      ColumnFragment along;                                                                          \
      LOAD_COLUMNS(along, (ROWS + part * PART_COLUMNS + j * FRAGMENT_N) * PITCH + k / 8)             \
      UNROLL for (int i = 0; i < DOWN; ++i) ADD_FRAGMENTS(sums[i][j], down[i], along)                \
    }                                                                                                \
  }                                                                                                  \
  BARRIER();

// Between these two, a thread has SUMS_IN_STRIP results.
#define BEGIN_STRIPS                                                                                 \
  for (int strip = 0; strip < ALONG; ++strip) {                                                      \
    UNROLL for (int j = 0; j < ALONG; ++j) {                                                         \
      UNROLL for (int i = 0; i < DOWN; ++i) {                                                        \
        if (j == strip) STORE_SUMS(sums[i][j], part * FRAGMENT_N * STRIP_PITCH + (part_row + i * FRAGMENT_M) / 4) \
      }                                                                                              \
    }                                                                                                \
    BARRIER();
#define END_STRIPS BARRIER(); }
#define SUMS_IN_STRIP (ACROSS * FRAGMENT_N * ROWS / GROUP_SIZE)

// Declares the `tile_row` and `tile_column` of one, whose value is STRIP_SUM.
#define LOCATE_SUM(number)                                     \
  int line = LOCAL_ID / ROWS + (number) * (GROUP_SIZE / ROWS); \
  int tile_row = LOCAL_ID % ROWS;                              \
  int tile_column = line / FRAGMENT_N * PART_COLUMNS + strip * FRAGMENT_N + line % FRAGMENT_N;
#define STRIP_SUM FLOAT_OF_BITS(SHARED_WORD(slab[line * STRIP_PITCH + tile_row / 4], tile_row % 4))
