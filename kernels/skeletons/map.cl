// Element-wise work. A thread fetches the inputs of all its items before it stores any, since a
// compiler may not move a load past a store, and one load in flight leaves the memory idle.

#define ELEMENT_COUNT PARAMETER(0)
#define ELEMENT ((GROUP_ID * ITEMS + item) * GROUP_SIZE + LOCAL_ID)
#define INDEX_OF(slot) at[slot]
#define PLACE_OF(slot) places##slot[item]
#define DECLARE_PLACES(slot) int places##slot[ITEMS];
#define NOTE_PLACE(slot) PLACE_OF(slot) = at[slot];

KERNEL(NO_SHARED_ARRAYS)
  DECLARE_INPUTS(ITEMS)
  OUTPUTS(DECLARE_PLACES)
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    if (ELEMENT < ELEMENT_COUNT) {
      LOCATE(ELEMENT, RANK)
      OUTPUTS(NOTE_PLACE)
      FETCH_INPUTS
    }
  }
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    if (ELEMENT < ELEMENT_COUNT) {
      EVALUATE
      STORE_RESULTS
    }
  }
END_KERNEL
