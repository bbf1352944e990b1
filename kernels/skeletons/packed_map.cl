// Element-wise work, where a thread takes ITEMS neighbours of a line and moves them 16 bytes at a time.
// Inputs that are not packed are loaded one by one, or once if they are among the REPEATED_SLOTS.
//
// Threads go SIDE_BY_SIDE along a line, and then on to the next. So a transposed input is read in runs too.

#define LINE_COUNT PARAMETER(0)
#define SIDE_BY_SIDE PARAMETER(2)
#define INDEX_OF(slot) (at[slot] + ((REPEATED_SLOTS >> slot & 1) == 1 ? 0 : item * STRIDE(slot, AXES - 1)))

#define EACH_PACK(width) UNROLL for (int pack = 0; pack < ITEMS * width / 128; ++pack)
#define PACK_INDEX(slot, width) (CAST(int, CAST(uint, at[slot]) / CAST(uint, 128 / width)) + pack)
#define DECLARE_WORDS(slot, width) uint held##slot[ITEMS * width / 32];
#define FETCH_PACKS(slot, width)                                                      \
  EACH_PACK(width) {                                                                  \
    quad_uint loaded = LOAD128(slot, PACK_INDEX(slot, width));                        \
    UNROLL for (int e = 0; e < 4; ++e) held##slot[4 * pack + e] = word_of(loaded, e); \
  }
#define STORE_PACKS(slot, width)                                                                  \
  EACH_PACK(width) {                                                                              \
    STORE128(slot, PACK_INDEX(slot, width),                                                       \
             MAKE_QUAD(quad_uint, held##slot[4 * pack], held##slot[4 * pack + 1], held##slot[4 * pack + 2], held##slot[4 * pack + 3])); \
  }

#define WIDTH_OF(slot) ((NARROW_SLOTS >> slot & 1) == 1 ? 16 : 32)
#define OWN_WORD(slot) held##slot[item * WIDTH_OF(slot) / 32]
#define IS_HIGH_HALF(slot) (WIDTH_OF(slot) == 16 && item % 2 == 1)
#define LOAD_FROM_PACK(slot) (WIDTH_OF(slot) == 32 ? OWN_WORD(slot) : OWN_WORD(slot) >> item % 2 * 16 & 0xffffu)
#define STORE_IN_PACK(slot, bits) OWN_WORD(slot) = IS_HIGH_HALF(slot) ? OWN_WORD(slot) | (bits) << 16 : (bits)

KERNEL(NO_SHARED_ARRAYS)
  uint thread = CAST(uint, GROUP_ID * GROUP_SIZE + LOCAL_ID);
  uint run = thread / CAST(uint, SIDE_BY_SIDE);
  uint band = AXES == 1 ? run : run / CAST(uint, LINE_COUNT);
  int first = CAST(int, thread - (run - band) * CAST(uint, SIDE_BY_SIDE)) * ITEMS;
  LOCATE(CAST(int, run - band * CAST(uint, LINE_COUNT)), AXES - 1)
  EACH_SLOT at[slot] += first * STRIDE(slot, AXES - 1);
  bool exists = first < EXTENT(AXES - 1);
#if PICKS
  int given = LOAD_INDEX(at[1]);
  int wanted = CLIPPED(given);
  exists = exists && IS_ON_LAST_AXIS(wanted);
#endif
  if (exists) {
#if PICKS
    EACH_SLOT at[slot] += (wanted - FIRST_INDEX) * STRIDE(slot, AXES);
#endif
    PACKED_INPUTS(DECLARE_WORDS)
    PACKED_OUTPUTS(DECLARE_WORDS)
    PACKED_INPUTS(FETCH_PACKS)
    DECLARE_INPUTS(ITEMS)
    UNROLL for (int item = 0; item < ITEMS; ++item) { FETCH_INPUTS }
    UNROLL for (int item = 0; item < ITEMS; ++item) {
      EVALUATE
      STORE_RESULTS
    }
    PACKED_OUTPUTS(STORE_PACKS)
  }
  REPORT
END_KERNEL
