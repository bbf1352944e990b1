// For kernels in which LANES neighbouring threads, a power of two up to 1,024, share the last axis.

#define LINE_COUNT PARAMETER(0)
#define LANES PARAMETER(1)

// Declares `lane`, the line's `count` of elements (0 for a spare thread) and `at`, where it starts.
#define LOCATE_LINE                                               \
  int lane = LOCAL_ID % LANES;                                    \
  int line = GROUP_ID * (GROUP_SIZE / LANES) + LOCAL_ID / LANES;  \
  int count = line < LINE_COUNT ? EXTENT(RANK - 1) : 0;           \
  LOCATE(min(line, LINE_COUNT - 1), RANK - 1)
