// Sums the terms of each bin, in an order that only the indices decide. A group has GROUP_BINS bins
// of LANES columns. It looks through all the indices, a batch at a time, and lists those of its own
// bins. Each sum belongs to one thread, which goes through that list.

#define COLUMN_COUNT PARAMETER(0)
#define LANES PARAMETER(1)
#define GROUP_BINS PARAMETER(2)
#define FIRST_BIN PARAMETER(3)
#define PART_COUNT EXTENT(RANK - 3)
#define BIN_COUNT EXTENT(RANK - 2)
#define TERM_COUNT EXTENT(RANK - 1)

// A thread has a bit of one word for each of its indices in a batch.
#define BATCH (32 * GROUP_SIZE)
#define LISTED (2 * GROUP_SIZE)
#define IN_FLIGHT (2 * ITEMS)
#define SEGMENT (GROUP_SIZE < 16 ? GROUP_SIZE : 16)

// Counted from the group's first bin, so that those before it are large.
#define BIN_OF(term) (LOAD32(1, at[1] + (term)) - CAST(uint, FIRST_BIN + first_bin))
#define LOOK_AT(INDEX)                                                         \
  {                                                                            \
    uint bits = 0u;                                                            \
    UNROLL for (int item = 0; item < IN_FLIGHT; ++item) {                      \
      int term = start + item * GROUP_SIZE + LOCAL_ID;                         \
      bits |= BIN_OF(INDEX) < CAST(uint, bins) && (INDEX) == term ? 1u << item : 0u; \
    }                                                                          \
    found |= bits << bit;                                                      \
  }

#define PLACE_OF(slot) (at[slot] + (first_bin + number * owners + owner) * STRIDE(slot, RANK - 2))
#define LOCATE_RESULT(which) int number = min(which, own_sums - 1);
#define RESULT sums[number * GROUP_SIZE + LOCAL_ID]

KERNEL(SHARED(T, sums, GROUP_SUMS) SHARED(uint, list, LISTED) SHARED(int, counts, GROUP_SIZE)
       SHARED(int, segment_counts, GROUP_SIZE / SEGMENT))
  int lane = LOCAL_ID % LANES;
  int owner = LOCAL_ID / LANES;
  int owners = GROUP_SIZE / LANES;
  int column_tiles = (COLUMN_COUNT + LANES - 1) / LANES;
  int bin_tiles = (BIN_COUNT + GROUP_BINS - 1) / GROUP_BINS;
  int column = GROUP_ID % column_tiles * LANES + lane;
  int first_bin = GROUP_ID / column_tiles % bin_tiles * GROUP_BINS;
  int part = GROUP_ID / column_tiles / bin_tiles;
  int bins = part < PART_COUNT ? min(GROUP_BINS, BIN_COUNT - first_bin) : 0;
  LOCATE(min(column, COLUMN_COUNT - 1) * PART_COUNT + min(part, PART_COUNT - 1), RANK - 2)

  int own_sums = (bins - owner + owners - 1) / owners;
  for (int i = 0; i < own_sums; ++i) sums[i * GROUP_SIZE + LOCAL_ID] = NOTHING;

  int batch = 0;
  do {
    uint found = 0u;
    for (int bit = 0; bit < 32 && batch + bit * GROUP_SIZE < TERM_COUNT; bit += IN_FLIGHT) {
      int start = batch + bit * GROUP_SIZE;
      if (start + IN_FLIGHT * GROUP_SIZE <= TERM_COUNT) LOOK_AT(term)
      else LOOK_AT(min(term, TERM_COUNT - 1))
    }
    int count = 0;
    for (uint rest = found; rest != 0u; rest &= rest - 1u) ++count;

    // A thread's finds are listed after those of the threads before it.
    counts[LOCAL_ID] = count;
    BARRIER();
    int ahead = 0;
    UNROLL for (int i = 0; i < SEGMENT; ++i)
      ahead += i < LOCAL_ID % SEGMENT ? counts[LOCAL_ID / SEGMENT * SEGMENT + i] : 0;
    if (LOCAL_ID % SEGMENT == SEGMENT - 1) segment_counts[LOCAL_ID / SEGMENT] = ahead + count;
    BARRIER();
    int left = 0;
    UNROLL for (int i = 0; i < GROUP_SIZE / SEGMENT; ++i) {
      ahead += i < LOCAL_ID / SEGMENT ? segment_counts[i] : 0;
      left += segment_counts[i];
    }

    do {
      for (; found != 0u && ahead < LISTED; found &= found - 1u) {
        // The exponent of the lowest bit's value.
        int bit = CAST(int, BITS_OF_FLOAT(CAST(float, found & (0u - found))) >> 23) - 127;
        int place = bit * GROUP_SIZE + LOCAL_ID;
        list[ahead++] = BIN_OF(batch + place) * CAST(uint, BATCH) + CAST(uint, place);
      }
      BARRIER();
      int listed = min(left, LISTED);
      for (int first = 0; first < listed; first += IN_FLIGHT) {
        T terms[IN_FLIGHT];
        int targets[IN_FLIGHT];
        // Others' terms are loaded too, since a branch could make each load wait for the last.
        UNROLL for (int item = 0; item < IN_FLIGHT; ++item) {
          uint entry = list[min(first + item, listed - 1)];
          int term = batch + CAST(int, entry % CAST(uint, BATCH));
          targets[item] = CAST(int, entry / CAST(uint, BATCH));
          terms[item] = LOAD_TERM(at[2] + term * STRIDE(2, RANK - 1));
        }
        UNROLL for (int item = 0; item < IN_FLIGHT; ++item) {
          int sum = targets[item] * LANES + lane;
          if (first + item < listed && (targets[item] & (owners - 1)) == owner)
            sums[sum] = ADD(sums[sum], terms[item]);
        }
      }
      BARRIER();
      ahead -= LISTED;
      left -= LISTED;
    } while (left > 0);
    batch += BATCH;
  } while (batch < TERM_COUNT);

  // Spare items fetch too: with a branch there, NVIDIA's Vulkan takes twice as long in f16.
  for (int done = 0; done < own_sums && column < COLUMN_COUNT; done += ITEMS)
    FINISH_ITEMS(true, done + item < own_sums)
END_KERNEL
