// Element-wise work. A thread fetches the inputs of all its items before it stores any, since a
// compiler may not move a load past a store, and one load in flight leaves the memory idle.

#define INDEX_OF(slot) at[slot]
#define PLACE_OF(slot) places##slot[item]
#define DECLARE_PLACES(slot) int places##slot[ITEMS];
#define NOTE_PLACE(slot) PLACE_OF(slot) = at[slot];

#if KEEPS_TO_LINES
// A thread's items are in one line, so it divides by the extents only once.
#define LINE_COUNT PARAMETER(0)
#define THREADS_IN_LINE PARAMETER(2)
#define IN_LINE (first_in_line + item * THREADS_IN_LINE)
#define IS_IN_TASK (line < LINE_COUNT && IN_LINE < EXTENT(AXES - 1))
#define MAY_FETCH IS_IN_TASK
#define LOCATE_ITEM      \
  int at[OPERAND_COUNT]; \
  EACH_SLOT at[slot] = starts[slot] + IN_LINE * STRIDE(slot, AXES - 1);
#else
#define ELEMENT_COUNT PARAMETER(0)
#define ELEMENT ((GROUP_ID * ITEMS + item) * GROUP_SIZE + LOCAL_ID)
#define IS_IN_TASK (ELEMENT < ELEMENT_COUNT)
// Spare items repeat the last, since Vulkan fetches the buffers' addresses only past a branch, which delays
// a brief launch. In place, they may load an undefined value, which is unused. C would not allow that.
#ifdef VULKAN
#define MAY_FETCH true
#else
#define MAY_FETCH IS_IN_TASK
#endif
#define LOCATE_ITEM LOCATE(min(ELEMENT, ELEMENT_COUNT - 1), AXES)
#endif

#if PICKS
#define EXISTS IS_ON_LAST_AXIS(wanted[item])
#define IS_FETCHED EXISTS
#define LOCATE_ELEMENT \
  LOCATE_ITEM          \
  EACH_SLOT at[slot] += (wanted[item] - FIRST_INDEX) * STRIDE(slot, AXES);
#else
#define EXISTS IS_IN_TASK
#define IS_FETCHED MAY_FETCH
#define LOCATE_ELEMENT LOCATE_ITEM
#endif

KERNEL(NO_SHARED_ARRAYS)
#if KEEPS_TO_LINES
  int thread = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  int line = CAST(int, CAST(uint, thread) / CAST(uint, THREADS_IN_LINE));
  int first_in_line = thread - line * THREADS_IN_LINE;
  int starts[OPERAND_COUNT];
  {
    LOCATE(line, AXES - 1)
    EACH_SLOT starts[slot] = at[slot];
  }
#endif
#if PICKS
  int wanted[ITEMS];
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    LOCATE_ITEM
    wanted[item] = -1;
    if (IS_IN_TASK) {
      int given = LOAD_INDEX(at[1]);
      wanted[item] = CLIPPED(given);
    }
  }
#endif
  DECLARE_INPUTS(ITEMS)
  OUTPUTS(DECLARE_PLACES)
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    if (IS_FETCHED) {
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
  REPORT
#ifdef PREFETCH_PARAMETERS
  OUTPUTS(PREFETCH_PARAMETERS)  // while the stores drain; it saves a brief launch a twentieth of its time
#endif
END_KERNEL
