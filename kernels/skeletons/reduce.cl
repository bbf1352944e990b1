// Folds the VALUE of `before` along the last axis, keeping the loads of ITEMS elements in flight.

#define INDEX_OF(slot) (at[slot] + (i + item * LANES) * STRIDE(slot, RANK - 1))
#define PLACE_OF(slot) at[slot]

#define ADD_ITEMS(items)                                             \
  {                                                                  \
    DECLARE_INPUTS(items)                                            \
    UNROLL for (int item = 0; item < items; ++item) { FETCH_INPUTS } \
    UNROLL for (int item = 0; item < items; ++item) {                \
      EVALUATE                                                       \
      total = COMBINE(total, VALUE);                                 \
    }                                                                \
  }

KERNEL(SHARED(T, partial, GROUP_SIZE))
  LOCATE_LINE

  T total = IDENTITY;
  int i = lane;
#if ITEMS > 1
  for (; i + (ITEMS - 1) * LANES < count; i += ITEMS * LANES) ADD_ITEMS(ITEMS)
#endif
  for (; i < count; i += LANES) ADD_ITEMS(1)

  FOLD_LANES(LANES, COMBINE, total)
  if (lane == 0 && count > 0) APPLY_AFTER(partial[LOCAL_ID])
END_KERNEL
