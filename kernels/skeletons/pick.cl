// Gather and scatter: operand 1 chooses the one element of the last axis that `after` is applied to.

#define POSITION_COUNT PARAMETER(0)
#define FIRST_INDEX PARAMETER(1)
#define PLACE_OF(slot) (at[slot] + choice * STRIDE(slot, RANK - 1))

KERNEL(NO_SHARED_ARRAYS)
  int position = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (position < POSITION_COUNT) {
    LOCATE(position, RANK - 1)
    int wanted = decode_i32(LOAD32(1, at[1]));
    if (wanted >= FIRST_INDEX && wanted - FIRST_INDEX < EXTENT(RANK - 1)) {
      int choice = wanted - FIRST_INDEX;
      APPLY_AFTER(wanted)
    }
  }
END_KERNEL
