// What map.cl and packed_map.cl share. In a gather or a scatter, which PICKS, operand 1 chooses the one
// element of the last axis, if any.

#define AXES (RANK - PICKS)
#define FIRST_INDEX PARAMETER(1)
#define IS_ON_LAST_AXIS(index) (index >= FIRST_INDEX && index - FIRST_INDEX < EXTENT(AXES))
#define EACH_SLOT UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot)

#define WHOLE_EXTENT PARAMETER(3)
#if REPORTED_WORDS > 0
#define LOAD_INDEX(place) decode_i32(LOAD_WORD(1, (place) * REPORTED_WORDS))
#define CLIPPED(index) max(0, min(index < 0 ? index + WHOLE_EXTENT : index, WHOLE_EXTENT - 1))
#else
#define LOAD_INDEX(place) decode_i32(LOAD32(1, place))
#define CLIPPED(index) (CLIPS == 1 ? max(0, min(index, WHOLE_EXTENT - 1)) : index)
#endif

// All threads share the copy to the report, whichever indices they follow themselves. A grid's spare
// groups, which are past THREAD_COUNT, take no part.
#define REPORTED_COUNT PARAMETER(4)
#define THREAD_COUNT PARAMETER(5)
#define COPY_INDICES(LOAD, STORE)                                                          \
  for (int i = GROUP_ID * GROUP_SIZE + LOCAL_ID; i < REPORTED_COUNT; i += THREAD_COUNT) { \
    if (GROUP_ID * GROUP_SIZE < THREAD_COUNT) STORE(2, OFFSET(2) + i, LOAD(1, OFFSET(1) + i)); \
  }
#if REPORTED_WORDS == 2
#define REPORT COPY_INDICES(LOAD64, STORE64)
#elif REPORTED_WORDS == 1
#define REPORT COPY_INDICES(LOAD32, STORE32)
#else
#define REPORT
#endif
