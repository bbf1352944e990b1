// A formula with folds of the last axis, such as softmax. A row is read once and stays in
// registers, ITEMS to a lane. FOLDS makes one pass over them for each fold, and a last pass stores.
// Spare items repeat the row's last, so that their loads need no branch.

#define AT_ONCE (ITEMS < 4 ? ITEMS : 4)
#define IS_IN_ROW (lane + item * LANES < count)
#define INDEX_AT(slot, position) (at[slot] + (position) * STRIDE(slot, RANK - 1))
#define INDEX_OF(slot) INDEX_AT(slot, min(lane + item * LANES, EXTENT(RANK - 1) - 1))
#define PLACE_OF(slot) INDEX_AT(slot, lane + item * LANES)
#define IS_NEW_PLACE(slot) (STRIDE(slot, RANK - 1) != 0 || lane + item == 0)

#define FOLD(total, combine, identity, fetch, evaluate, value) \
  UNROLL for (int item = 0; item < ITEMS; ++item) { fetch }    \
  Total total = identity;                                      \
  UNROLL for (int item = 0; item < ITEMS; ++item) {            \
    evaluate                                                   \
    total = IS_IN_ROW ? combine(total, value) : total;         \
  }                                                            \
  SHARE_FOLD(LANES, combine, total)

KERNEL(SHARED(Total, partial, GROUP_SIZE))
  LOCATE_LINE
  DECLARE_INPUTS(ITEMS)
  FOLDS
  // What no fold needed, such as a norm's weights, is in the cache. A few at a time save registers.
  UNROLL for (int first = 0; first < ITEMS; first += AT_ONCE) {
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      int item = first + i;
      FETCH_INPUTS
    }
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      int item = first + i;
      EVALUATE
      if (IS_IN_ROW) {
        STORE_RESULTS
      }
    }
  }
END_KERNEL
