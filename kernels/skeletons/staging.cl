// A vector that each group works out in local memory, as the VALUE of `before`. Each fold takes a
// pass over its operands, and a last pass stores. A thread takes runs of four neighbouring elements.
// Spare items repeat the last element, so that their loads need no branch.
//
// staged_floats.cl or staged_bytes.cl has defined the STAGED_ARRAYS, and how to KEEP_RUN there.

#ifdef Total
#define STAGING_ARRAYS STAGED_ARRAYS SHARED(Total, partial, GROUP_SIZE)
#else
#define STAGING_ARRAYS STAGED_ARRAYS
#endif

#define RUN_START (first + 4 * (item / 4 * GROUP_SIZE + lane))
#define POSITION (RUN_START + item % 4)
#define INDEX_OF(slot) (at[slot] + min(POSITION, count - 1) * STRIDE(slot, RANK - 1))

// For an operand that has a run in one aligned pack. Compilers make one load of the four.
#define LOAD_FROM_PACK(slot) word_of(LOAD128(slot, (at[slot] + min(RUN_START, count - 1)) >> 2), item % 4)

#define PASS(fetch, body)                                                    \
  for (int first = 0; first < count; first += STAGED_ITEMS * GROUP_SIZE) {   \
    DECLARE_INPUTS(STAGED_ITEMS)                                             \
    UNROLL for (int item = 0; item < STAGED_ITEMS; ++item) { fetch }         \
    UNROLL for (int item = 0; item < STAGED_ITEMS; ++item) { body }          \
  }

#define FOLD(total, combine, identity, fetch, evaluate, value)                     \
  Total total = identity;                                                          \
  PASS(fetch, evaluate total = POSITION < count ? combine(total, value) : total;) \
  SHARE_FOLD(GROUP_SIZE, combine, total)

#define STAGE(length)                                                                          \
  {                                                                                            \
    int lane = LOCAL_ID;                                                                       \
    int count = length;                                                                        \
    float run[4];                                                                              \
    FOLDS                                                                                      \
    PASS(FETCH_INPUTS, EVALUATE run[item % 4] = VALUE; if (item % 4 == 3) KEEP_RUN(RUN_START)) \
    BARRIER();                                                                                 \
  }
