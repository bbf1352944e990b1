// Element-wise work. A thread fetches the inputs of all its items before it stores any, since a
// compiler may not move a load past a store, and one load in flight leaves the memory idle.
//
// In a gather or a scatter, which PICKS, operand 1 chooses the one element of the last axis, if any.

#define ELEMENT_COUNT PARAMETER(0)
#define ELEMENT ((GROUP_ID * ITEMS + item) * GROUP_SIZE + LOCAL_ID)
#define INDEX_OF(slot) at[slot]
#define PLACE_OF(slot) places##slot[item]
#define DECLARE_PLACES(slot) int places##slot[ITEMS];
#define NOTE_PLACE(slot) PLACE_OF(slot) = at[slot];

#if PICKS
#define FIRST_INDEX PARAMETER(1)
#define EXISTS (wanted[item] >= FIRST_INDEX && wanted[item] - FIRST_INDEX < EXTENT(RANK - 1))
#define LOCATE_ELEMENT         \
  LOCATE(ELEMENT, RANK - 1)    \
  UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot) at[slot] += (wanted[item] - FIRST_INDEX) * STRIDE(slot, RANK - 1);
#else
#define EXISTS (ELEMENT < ELEMENT_COUNT)
#define LOCATE_ELEMENT LOCATE(ELEMENT, RANK)
#endif

KERNEL(NO_SHARED_ARRAYS)
#if PICKS
  int wanted[ITEMS];
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    LOCATE(ELEMENT, RANK - 1)
    wanted[item] = -1;
    if (ELEMENT < ELEMENT_COUNT) wanted[item] = decode_i32(LOAD32(1, at[1]));
  }
#endif
  DECLARE_INPUTS(ITEMS)
  OUTPUTS(DECLARE_PLACES)
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    if (EXISTS) {
      LOCATE_ELEMENT
      OUTPUTS(NOTE_PLACE)
      FETCH_INPUTS
    }
  }
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    if (EXISTS) {
      EVALUATE
      STORE_RESULTS
    }
  }
END_KERNEL
