// Element-wise work: ASSIGN computes one output element from the inputs at `at`.

#define ELEMENT_COUNT PARAMETER(0)

KERNEL(NO_SHARED_ARRAYS)
  UNROLL for (int item = 0; item < ITEMS_PER_THREAD; ++item) {
    int element = (GROUP_ID * ITEMS_PER_THREAD + item) * GROUP_SIZE + LOCAL_ID;
    if (element < ELEMENT_COUNT) {
      LOCATE(element, RANK)
      ASSIGN;
    }
  }
END_KERNEL
