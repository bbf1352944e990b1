// Folds the last axis with combine(), keeping ITEMS loads in flight.

#define ELEMENT(position) LOAD_1(at[1] + (position) * STRIDE(1, RANK - 1))

KERNEL(SHARED(T, partial, GROUP_SIZE))
  LOCATE_LINE

  T total = IDENTITY;
  int i = lane;
  for (; i + (ITEMS - 1) * LANES < count; i += ITEMS * LANES) {
    T values[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; ++item) values[item] = ELEMENT(i + item * LANES);
    UNROLL for (int item = 0; item < ITEMS; ++item) total = combine(total, values[item]);
  }
  for (; i < count; i += LANES) total = combine(total, ELEMENT(i));

  FOLD_LANES(combine, total)
  if (lane == 0 && count > 0) {
    STORE(at[0], partial[LOCAL_ID]);
  }
END_KERNEL
