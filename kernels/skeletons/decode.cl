// Applies `after` to the values of quantized blocks. A thread takes the eight that share a `j`.

#define THREAD_COUNT PARAMETER(0)
#define PLACE_OF(slot) (at[slot] + (first + e) * STRIDE(slot, RANK - 1))

// A long formula is not repeated for each of them.
#if ITEMS == 8
#define MAYBE_UNROLL UNROLL
#else
#define MAYBE_UNROLL
#endif

KERNEL(NO_SHARED_ARRAYS)
  int thread = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (thread < THREAD_COUNT) {
    int j = thread % (BLOCK_LENGTH / 8) * 4;
    LOCATE(thread / (BLOCK_LENGTH / 8), RANK - 1)
    MAYBE_UNROLL for (int high = 0; high < 2; ++high) {
      uint codes = FORMAT(codes)(at[1], j, 0, high);
      float scale = FORMAT(scale)(at[1], j, high);
      float bias = FORMAT(bias)(at[1], j, high);
      int first = FIRST_VALUE(FORMAT(apart), j, high);
      MAYBE_UNROLL for (int e = 0; e < 4; ++e) {
        float value = value_of(codes, e, FORMAT(zero), scale, bias);
        APPLY_AFTER(value)
      }
    }
  }
END_KERNEL
