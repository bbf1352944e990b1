// Merges the two runs of each chunk. A thread finds one result, by bisecting for how many of those
// before it come from the first run. That run wins ties.

#define RUN PARAMETER(1)
#define SKIPPED PARAMETER(5)

KERNEL(NO_SHARED_ARRAYS)
  int element = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  int row = element / EXTENT(RANK - 1);
  if (row < ROW_COUNT) {
    LOCATE(row, RANK - 1)
    int place = element % EXTENT(RANK - 1);
    int ahead = (SKIPPED + place) % KEEP;
    int start = (SKIPPED + place) / KEEP * CHUNK;
    int end = start + min(CHUNK, LENGTH - start);
    int middle = start + min(RUN, LENGTH - start);

    // The next of the first run is from `low` to `high`. With that of the second, it makes `both`.
    int both = start + middle + ahead;
    int low = max(start, both - end);
    int high = min(start + ahead, middle);
    while (low < high) {
      int tried = low + (high - low) / 2;
      if (is_ahead(VALUE_AT(both - tried - 1), VALUE_AT(tried))) {
        high = tried;
      } else {
        low = tried + 1;
      }
    }

    int other = both - low;
    int source = low;
    if (low == middle || (other < end && is_ahead(VALUE_AT(other), VALUE_AT(low)))) source = other;
    APPLY_AFTER(VALUE_AT(source))
  }
END_KERNEL
