// Applies `after` to the values of quantized blocks. A thread takes the two runs of RUN that share a
// `j`. The first output may be stored a pack at a time, and then a run fills one.

#define THREAD_COUNT PARAMETER(0)
#define RUN (4 * WORDS)
#define PLACE_OF(slot) (at[slot] + (first + e) * STRIDE(slot, RANK - 1))
#define STORE_IN_PACK(slot, bits) words[e / WORDS] |= (bits) << e % WORDS * 16

// A long formula is not repeated for each value.
#if ITEMS > 1
#define MAYBE_UNROLL UNROLL
#else
#define MAYBE_UNROLL
#endif

KERNEL(NO_SHARED_ARRAYS)
  int thread = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (thread < THREAD_COUNT) {
    int j = thread % (BLOCK_LENGTH / (2 * RUN)) * RUN;
    LOCATE(thread / (BLOCK_LENGTH / (2 * RUN)), RANK - 1)
    uint codes[2][WORDS];
    float scales[2], biases[2];
    UNROLL for (int high = 0; high < 2; ++high) {
      UNROLL for (int word = 0; word < WORDS; ++word) codes[high][word] = FORMAT(codes)(at[1], j, word, high);
      scales[high] = FORMAT(scale)(at[1], j, high);
      biases[high] = FORMAT(bias)(at[1], j, high);
    }
    MAYBE_UNROLL for (int high = 0; high < 2; ++high) {
      int first = FIRST_VALUE(FORMAT(apart), j, high);
      uint words[4];
      UNROLL for (int word = 0; word < 4; ++word) words[word] = 0u;
      MAYBE_UNROLL for (int e = 0; e < RUN; ++e) {
        float value = value_of(codes[high][e / 4], e % 4, FORMAT(zero), scales[high], biases[high]);
        APPLY_AFTER(value)
      }
#if STORES_PACKS
      STORE128(0, (at[0] + first) / RUN, MAKE_QUAD(quad_uint, words[0], words[1], words[2], words[3]));
#endif
    }
  }
END_KERNEL
