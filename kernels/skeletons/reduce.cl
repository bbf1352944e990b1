// Folds the last axis with combine(). LANES neighbouring threads, a power of two, share an output.

#define OUTPUT_COUNT PARAMETER(0)
#define LANES PARAMETER(1)

KERNEL(SHARED(T, partial, GROUP_SIZE))
  int lane = LOCAL_ID % LANES;
  int result = GROUP_ID * (GROUP_SIZE / LANES) + LOCAL_ID / LANES;
  int count = result < OUTPUT_COUNT ? EXTENT(RANK - 1) : 0;
  LOCATE(min(result, OUTPUT_COUNT - 1), RANK - 1)

  T total = IDENTITY;
  for (int i = lane; i < count; i += LANES) {
    total = combine(total, LOAD_1(at[1] + i * STRIDE(1, RANK - 1)));
  }

  partial[LOCAL_ID] = total;
  for (int distance_apart = GROUP_SIZE / 2; distance_apart > 0; distance_apart /= 2) {
    BARRIER();
    if (distance_apart < LANES && lane < distance_apart) {
      partial[LOCAL_ID] = combine(partial[LOCAL_ID], partial[LOCAL_ID + distance_apart]);
    }
  }
  if (lane == 0 && count > 0) {
    STORE(at[0], partial[LOCAL_ID]);
  }
END_KERNEL
