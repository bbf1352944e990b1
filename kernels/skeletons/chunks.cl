// For kernels that deal the LENGTH elements of each row into chunks.

#define ROW_COUNT PARAMETER(0)
#define CHUNK PARAMETER(2)
#define LENGTH PARAMETER(3)
#define INDEX_AT(slot, place) (at[slot] + (place) * STRIDE(slot, RANK - 1))

// Where `lanes` neighbouring threads, a power of two, share a chunk. Declares `lane`, the number of
// the `chunk`, its `start`, its `count` of elements (0 for a spare thread) and its row's `at`.
// Neighbouring chunks are of neighbouring rows, which may be neighbours in memory too.
#define LOCATE_CHUNK(lanes)                                                \
  int lane = LOCAL_ID % (lanes);                                           \
  int line = GROUP_ID * (GROUP_SIZE / (lanes)) + LOCAL_ID / (lanes);       \
  int chunk = min(line / ROW_COUNT, (LENGTH - 1) / CHUNK);                 \
  int start = chunk * CHUNK;                                               \
  int count = chunk == line / ROW_COUNT ? min(CHUNK, LENGTH - start) : 0;  \
  LOCATE(line % ROW_COUNT, RANK - 1)
