// Running sums of the VALUE of `before`. Each lane adds up a span of the chunk, and learns the total
// of the spans before its own. It then goes through its span again, which is in the cache by now.

#define LANES PARAMETER(1)
#define BARE_CHUNKS PARAMETER(4)
#define INDEX_OF(slot) INDEX_AT(slot, place)
#define PLACE_OF(slot) INDEX_AT(slot, place)

#define ADD_VALUE(sum)     \
  {                        \
    int item = 0;          \
    DECLARE_INPUTS(1)      \
    FETCH_INPUTS           \
    EVALUATE               \
    sum = ADD(sum, VALUE); \
  }

KERNEL(SHARED(T, totals, GROUP_SIZE))
  LOCATE_CHUNK(LANES)
  int span = (count + LANES - 1) / LANES;
  int begin = start + lane * span;
  int end = min(begin + span, start + count);

  // No lane needs the last one's total.
  T total = NOTHING;
  for (int place = lane + 1 < LANES ? begin : end; place < end; ++place) ADD_VALUE(total)

  totals[LOCAL_ID] = total;
  for (int apart = 1; apart < GROUP_SIZE; apart *= 2) {
    BARRIER();
    if (lane >= apart) total = ADD(totals[LOCAL_ID - apart], total);
    BARRIER();
    totals[LOCAL_ID] = total;
  }
  BARRIER();

  T earlier = NOTHING;
  if (lane > 0) earlier = totals[LOCAL_ID - 1];
#ifdef LOAD_CARRY
  if (chunk >= BARE_CHUNKS) earlier = ADD(LOAD_CARRY(INDEX_AT(1, chunk - BARE_CHUNKS)), earlier);
#endif

  T running = NOTHING;
  for (int place = begin; place < end; ++place) {
    ADD_VALUE(running)
    T sum = ADD(earlier, running);
    APPLY_AFTER(sum)
  }
END_KERNEL
