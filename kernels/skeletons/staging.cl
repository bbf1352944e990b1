// A vector that each group works out in local memory, as the VALUE of `before`. Each fold takes a
// pass over its operands, and a last pass stores. Spare items repeat the last element, so that their
// loads need no branch.

// Every 32 elements are followed by 4 spare ones, which spreads the lanes' wide loads over the banks.
// This is the `e`th element from the multiple of 4 at or before `k`, among the same 32.
#define STAGED(k, e) staged[(((k) >> 2) + ((k) >> 5)) * 4 + (e)]
#define STAGED_ELEMENT(k) STAGED(k, (k) & 3)

#ifdef Total
#define FOLD_ARRAY SHARED(Total, partial, GROUP_SIZE)
#else
#define FOLD_ARRAY
#endif
#define STAGING_ARRAYS SHARED(float, staged, STAGED_LENGTH / 8 * 9) FOLD_ARRAY

#define POSITION (first + item * GROUP_SIZE)
#define INDEX_OF(slot) (at[slot] + min(POSITION, count - 1) * STRIDE(slot, RANK - 1))

#define PASS(fetch, body)                                                     \
  for (int first = lane; first < count; first += STAGED_ITEMS * GROUP_SIZE) { \
    DECLARE_INPUTS(STAGED_ITEMS)                                              \
    UNROLL for (int item = 0; item < STAGED_ITEMS; ++item) { fetch }          \
    UNROLL for (int item = 0; item < STAGED_ITEMS; ++item) { body }           \
  }

#define FOLD(total, combine, identity, fetch, evaluate, value)                     \
  Total total = identity;                                                          \
  PASS(fetch, evaluate total = POSITION < count ? combine(total, value) : total;) \
  SHARE_FOLD(GROUP_SIZE, combine, total)

#define STAGE(length)                                                                    \
  {                                                                                      \
    int lane = LOCAL_ID;                                                                 \
    int count = length;                                                                  \
    FOLDS                                                                                \
    PASS(FETCH_INPUTS, EVALUATE if (POSITION < count) STAGED_ELEMENT(POSITION) = VALUE;) \
    BARRIER();                                                                           \
  }
