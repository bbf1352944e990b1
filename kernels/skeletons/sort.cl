// Ranks each chunk by a bitonic network in local memory. Sorted lists are merged in pairs, and double
// until they hold KEEP values. From then on a merge keeps only the better half, so a small KEEP takes
// little more work than reading the chunk.

#define LANES PARAMETER(1)
#define FIRST_INDEX PARAMETER(5)
#define WIDTH (LANES * ITEMS)

KERNEL(SHARED(T, values, GROUP_SIZE * ITEMS) SHARED(int, indices, GROUP_SIZE * ITEMS))
  LOCATE_CHUNK(LANES)
  int base = (LOCAL_ID - lane) * ITEMS;
  // An index past `count` marks padding, which is behind everything. Only with a KEEP of 1 may the
  // chunk be longer than its WIDTH, and then each place takes the best of several.
  for (int item = 0; item < ITEMS; ++item) {
    int own = lane + item * LANES;
    int index = own;
    T value = VALUE_AT(min(start + own, LENGTH - 1));
    for (int other = own + WIDTH; other < count; other += WIDTH) {
      T rival = VALUE_AT(start + other);
      index = is_ahead(rival, value) ? other : index;
      value = index == other ? rival : value;
    }
    values[base + own] = value;
    indices[base + own] = index;
  }

  int sorted = 1;    // the length of each list
  int live = WIDTH;  // of all the lists together
  int stage = 1;     // it halves from `sorted` to 1 in the course of each merge
  do {
    // The first stage pairs each list with another in reverse, and leaves the better half in it.
    bool is_first = stage == sorted;
    bool drops_half = sorted >= KEEP;
    int apart = is_first && drops_half ? live / 2 : stage;
    int flipped = is_first ? apart | (sorted - 1) : apart;
    BARRIER();
    for (int pair = lane; pair < live / 2; pair += LANES) {
      int low = base + 2 * pair - (pair & (apart - 1));
      int high = low ^ flipped;
      T a = values[low];
      T b = values[high];
      int from_a = indices[low];
      int from_b = indices[high];
      bool is_tie = max(from_a, from_b) >= count || is_ahead(a, b) == is_ahead(b, a);
      if (is_tie ? from_b < from_a : is_ahead(b, a)) {
        values[low] = b;
        values[high] = a;
        indices[low] = from_b;
        indices[high] = from_a;
      }
    }
    live = is_first && drops_half ? live / 2 : live;
    sorted = stage == 1 && !drops_half ? 2 * sorted : sorted;
    stage = stage == 1 ? sorted : stage / 2;
  } while (stage < sorted || sorted < live);
  BARRIER();

  for (int kept = lane; kept < min(KEEP, count); kept += LANES) {
    int place = chunk * KEEP + kept;
    int source = start + indices[base + kept];
    APPLY_AFTER(values[base + kept])
  }
END_KERNEL
