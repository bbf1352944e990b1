// What every attention kernel shares. The axes are [batch, key heads, query heads for each, queries,
// keys, features], and the first operands the output, Q, K and V.
//
// A group takes ROWS queries of one head, and walks the keys COLUMNS at a time. It keeps each row's
// highest score so far and rescales its sums when that rises, so the scores are never stored. DEPTH
// is the number of features, rounded up.

#define SCALE (FLOAT_OF_BITS(CAST(uint, PARAMETER(0))) * 1.44269504f)  // for powers of 2
#define CAUSAL_OFFSET PARAMETER(1)  // query i sees the keys up to i + CAUSAL_OFFSET
#define QUERIES 3
#define KEYS 4
#define FEATURES 5
#define HIDDEN FLOAT_OF_BITS(0xff800000u)

#define LAST_KEY_OF(query) min((query) + CAUSAL_OFFSET, EXTENT(KEYS) - 1)

// Declares `at`, where each operand's head starts. The longest causal rows go first.
#define LOCATE_QUERIES                                                    \
  int tiles = (EXTENT(QUERIES) + ROWS - 1) / ROWS;                        \
  int first_query = (tiles - 1 - GROUP_ID % tiles) * ROWS;                \
  int key_count = LAST_KEY_OF(first_query + ROWS - 1) + 1;                \
  if (GROUP_ID / tiles >= EXTENT(0) * EXTENT(1) * EXTENT(2)) return;      \
  LOCATE(GROUP_ID / tiles, QUERIES)

// Once the group has stored its tile, applies any `after` to what it stored.
#if HAS_AFTER
#define PLACE_OF(slot) (at[slot] + query * STRIDE(slot, QUERIES) + feature * STRIDE(slot, FEATURES))
#define FINISH_TILE                                                                       \
  GLOBAL_BARRIER();                                                                       \
  for (int element = LOCAL_ID; element < ROWS * DEPTH; element += GROUP_SIZE) {           \
    int query = first_query + element / DEPTH;                                            \
    int feature = element % DEPTH;                                                        \
    if (query < EXTENT(QUERIES) && feature < EXTENT(FEATURES)) APPLY_AFTER(STORED_RESULT) \
  }
#else
#define FINISH_TILE
#endif
