// Folds among `lanes` neighbouring threads, a power of two, of which this is `lane`. They need the
// local array `partial`, of GROUP_SIZE values.
//
// FOLD_LANES leaves the combination of the lanes' values in the first lane's `partial`. SHARE_FOLD
// gives it to every lane.

#if SUBGROUP_SIZE > 1

// As SHARE_FOLD, among the lanes of each subgroup. It needs no array and no barrier.
#define FOLD_SUBGROUP(lanes, combine, value)                               \
  UNROLL for (int apart = SUBGROUP_SIZE / 2; apart > 0; apart /= 2) {      \
    if (apart < (lanes)) value = combine(value, EXCHANGE(value, apart));   \
  }

#define SHARE_FOLD(lanes, combine, value)                                          \
  FOLD_SUBGROUP(lanes, combine, value)                                             \
  partial[LOCAL_ID] = value;                                                       \
  BARRIER();                                                                       \
  value = partial[LOCAL_ID - lane];                                                \
  for (int other = SUBGROUP_SIZE; other < (lanes); other += SUBGROUP_SIZE) {       \
    value = combine(value, partial[LOCAL_ID - lane + other]);                      \
  }                                                                                \
  BARRIER();

#define FOLD_LANES(lanes, combine, value) \
  SHARE_FOLD(lanes, combine, value)       \
  partial[LOCAL_ID] = value;

#else

#define FOLD_LANES(lanes, combine, value)                                            \
  partial[LOCAL_ID] = value;                                                         \
  for (int apart = GROUP_SIZE > 256 ? 256 : 64; apart > 0; apart /= 4) {             \
    BARRIER();                                                                       \
    if (apart < lanes && lane < apart) {                                             \
      value = combine(value, partial[LOCAL_ID + apart]);                             \
      if (2 * apart < lanes) {                                                       \
        value = combine(value, combine(partial[LOCAL_ID + 2 * apart], partial[LOCAL_ID + 3 * apart])); \
      }                                                                              \
      partial[LOCAL_ID] = value;                                                     \
    }                                                                                \
  }

#define SHARE_FOLD(lanes, combine, value) \
  FOLD_LANES(lanes, combine, value)       \
  BARRIER();                              \
  value = partial[LOCAL_ID - lane];       \
  BARRIER();

#endif
