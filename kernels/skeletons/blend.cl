// Blends the stripes of an attention. LANES threads share a result, and take its stripes in turn.

#define RESULT_COUNT PARAMETER(0)
#define LANES PARAMETER(1)
#define STRIPE_COUNT EXTENT(RANK - 1)
#define OF_STRIPE(slot, stripe) FLOAT_OF_BITS(LOAD32(slot, at[slot] + (stripe) * STRIDE(slot, RANK - 1)))
#define PLACE_OF(slot) at[slot]

// It is finite, so that the level of a stripe that saw no key, less this, is not NaN.
#define LOWEST FLOAT_OF_BITS(0xff7fffffu)

KERNEL(SHARED(quad_float, shares, GROUP_SIZE))
  int group_results = GROUP_SIZE / LANES;
  int lane = LOCAL_ID / group_results;
  int position = GROUP_ID * group_results + LOCAL_ID % group_results;
  LOCATE(min(position, RESULT_COUNT - 1), RANK - 1)

  float sum = 0.0f;
  float highest = LOWEST;
  float total = 0.0f;
  for (int first = lane; first < STRIPE_COUNT; first += ITEMS * LANES) {
    float sums[ITEMS];
    float levels[ITEMS];
    float totals[ITEMS];
    float top = highest;
    UNROLL for (int item = 0; item < ITEMS; ++item) {
      int stripe = min(first + item * LANES, STRIPE_COUNT - 1);
      sums[item] = OF_STRIPE(1, stripe);
      levels[item] = OF_STRIPE(2, stripe);
      totals[item] = OF_STRIPE(3, stripe);
      top = levels[item] > top ? levels[item] : top;
    }
    float decay = exp(highest - top);
    sum *= decay;
    total *= decay;
    highest = top;
    UNROLL for (int item = 0; item < ITEMS; ++item) {
      float factor = exp(levels[item] - top);
      bool is_real = first + item * LANES < STRIPE_COUNT;
      sum += is_real ? factor * sums[item] : 0.0f;
      total += is_real ? factor * totals[item] : 0.0f;
    }
  }
  shares[LOCAL_ID] = MAKE_QUAD(quad_float, sum, highest, total, 0.0f);
  BARRIER();

  if (lane == 0 && position < RESULT_COUNT) {
    for (int other = 1; other < LANES; ++other) {
      quad_float share = shares[LOCAL_ID + other * group_results];
      float top = share.y > highest ? share.y : highest;
      float decay = exp(highest - top);
      float factor = exp(share.y - top);
      sum = decay * sum + factor * share.x;
      total = decay * total + factor * share.z;
      highest = top;
    }
    float blended = total == 0.0f ? 0.0f : sum / total;
    APPLY_AFTER(blended)
  }
END_KERNEL
