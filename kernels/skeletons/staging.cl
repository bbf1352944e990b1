// A vector that each group works out in local memory, as the VALUE of `before`. Each fold takes a
// pass over its operands, and a last pass stores. Spare items repeat the last element, so that their
// loads need no branch.

// It is kept in quads, which not every compiler would otherwise load whole. A spare one follows every
// eight, to spread the lanes' loads over the banks.
#define STAGED_QUAD(k, later) staged[((k) >> 2) + ((k) >> 5) + (later)]
#define STAGED_ELEMENT(k) SHARED_COMPONENT(STAGED_QUAD(k, 0), (k) & 3)

// The `e`th element from `k`, which is a multiple of 4, among the same 32.
#define STAGED(k, e) component_of(STAGED_QUAD(k, (e) / 4), (e) % 4)
FUNCTION float component_of(quad_float quad, int e) {
  return e == 0 ? quad.x : e == 1 ? quad.y : e == 2 ? quad.z : quad.w;
}

#ifdef Total
#define FOLD_ARRAY SHARED(Total, partial, GROUP_SIZE)
#else
#define FOLD_ARRAY
#endif
#define STAGING_ARRAYS SHARED(quad_float, staged, STAGED_LENGTH / 32 * 9) FOLD_ARRAY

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
