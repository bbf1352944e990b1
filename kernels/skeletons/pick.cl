// Gather and scatter: operand 2 chooses the one element of the last axis that MOVE copies.

#define POSITION_COUNT PARAMETER(0)
#define FIRST_INDEX PARAMETER(1)

KERNEL(NO_SHARED_ARRAYS)
  int position = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (position < POSITION_COUNT) {
    LOCATE(position, RANK - 1)
    int wanted = decode_i32(LOAD32(2, at[2]));
    if (wanted >= FIRST_INDEX && wanted - FIRST_INDEX < EXTENT(RANK - 1)) {
      int choice = wanted - FIRST_INDEX;
      MOVE(at[0] + choice * STRIDE(0, RANK - 1), at[1] + choice * STRIDE(1, RANK - 1));
    }
  }
END_KERNEL
