// What every attention kernel shares. The axes and the first operands are those of an Attention task.
//
// A row is one query of one head. A group takes ROWS of them that have the same keys, and walks its
// stripe of those COLUMNS at a time. It keeps each row's highest score so far and rescales its sums
// when that rises, so the scores are never stored. DEPTH covers KEY_FEATURES and VALUE_FEATURES, which
// are multiples of 8.

#define SCALE FLOAT_OF_BITS(CAST(uint, PARAMETER(0)))
#define CAUSAL_OFFSET PARAMETER(1)  // query i sees the keys up to i + CAUSAL_OFFSET
#define SHARERS 2
#define QUERIES 3
#define STRIPES 4
#define KEYS 5
#define FEATURES 6
#define HIDDEN FLOAT_OF_BITS(0xff800000u)

// With MIXES_HEADS, neighbouring rows are the heads that share keys. Otherwise a group has one head.
#if MIXES_HEADS
#define MIXED_HEADS EXTENT(SHARERS)
#define OUTER_AXES SHARERS
#else
#define MIXED_HEADS 1
#define OUTER_AXES QUERIES
#endif

#define ROW_COUNT (EXTENT(QUERIES) * MIXED_HEADS)
#define QUERY_OF(row) CAST(int, CAST(uint, row) / CAST(uint, MIXED_HEADS))
#define ROW_OFFSET(slot, row) \
  (QUERY_OF(row) * STRIDE(slot, QUERIES) + ((row) - QUERY_OF(row) * MIXED_HEADS) * STRIDE(slot, SHARERS))
#define LAST_KEY_OF(row) min(QUERY_OF(row) + CAUSAL_OFFSET, EXTENT(KEYS) - 1)

// Rows past the end repeat the last, so that they can be loaded like any other.
#define REAL_ROW(row) min(row, ROW_COUNT - 1)

// A power of 2, under one over the count of keys. Sums are divided by their total weight only at the
// end, and with weights times this they cannot overflow before that.
#define HEADROOM FLOAT_OF_BITS(0x7e800000u - (BITS_OF_FLOAT(CAST(float, EXTENT(KEYS))) & 0x7f800000u))

// From one of a stripe's tiles of keys to the next.
#define STRIPE_COUNT (IS_STRIPED != 0 ? EXTENT(STRIPES) : 1)
#define KEY_STEP (STRIPE_COUNT * COLUMNS)

// Declares `at`, where the group's head starts in each operand. The longest causal rows go first.
#define LOCATE_GROUP                                                                            \
  int tiles = (ROW_COUNT + ROWS - 1) / ROWS;                                                    \
  int first_row = (tiles - 1 - GROUP_ID % tiles) * ROWS;                                        \
  int stripe = GROUP_ID / tiles % STRIPE_COUNT;                                                 \
  int head = GROUP_ID / tiles / STRIPE_COUNT;                                                   \
  bool is_spare = head >= EXTENT(0) * EXTENT(1) * (MIXES_HEADS != 0 ? 1 : EXTENT(SHARERS));     \
  int row_end = is_spare ? 0 : ROW_COUNT;                                                       \
  int key_end = is_spare ? 0 : max(LAST_KEY_OF(REAL_ROW(first_row + ROWS - 1)) + 1, 0);         \
  LOCATE(is_spare ? 0 : head, OUTER_AXES)                                                       \
  at[0] += stripe * STRIDE(0, STRIPES);

// In a stripe's output, these follow each row's sums.
#define LEVEL_FEATURE VALUE_FEATURES
#define TOTAL_FEATURE (VALUE_FEATURES + 1)

// The score whose weight would be 1, which is `highest` less the logarithm of the headroom. Stripes are
// joined by it, and sinks weighed against it.
#define LEVEL_OF(highest, headroom) ((highest) + CAST(float, 127 - CAST(int, BITS_OF_FLOAT(headroom) >> 23)) * 0.693147181f)

#define PLACE_OF(slot) (at[slot] + ROW_OFFSET(slot, row) + feature * STRIDE(slot, FEATURES))

// The group goes through the elements of its rows' results.
#define FOR_EACH_RESULT(statements)                                                     \
  for (int element = LOCAL_ID; element < ROWS * DEPTH; element += GROUP_SIZE) {         \
    int row = first_row + element / DEPTH;                                              \
    int feature = element % DEPTH;                                                      \
    if (row < row_end && feature < VALUE_FEATURES) { statements }                       \
  }
