// Folds among `lanes` neighbouring threads, a power of two, of which this is `lane`. They need the
// local array `partial`, of GROUP_SIZE values.
//
// SHARE_FOLD gives every lane the combination of their values. FOLD_LANES, for kernels without
// subgroups, only leaves it in the first lane's `partial`.

#if SUBGROUP_SIZE > 1

// As SHARE_FOLD, among the lanes of each subgroup. It needs no array and no barrier.
#define FOLD_SUBGROUP(lanes, combine, value)                               \
  UNROLL for (int apart = SUBGROUP_SIZE / 2; apart > 0; apart /= 2) {      \
    if (apart < (lanes)) value = combine(value, EXCHANGE(value, apart));   \
  }

// The first subgroup does the work, since the others' turns at the arithmetic units are not free.
#define SHARE_FOLD(lanes, combine, value)                                                          \
  partial[LOCAL_ID] = value;                                                                       \
  BARRIER();                                                                                       \
  if (lane < SUBGROUP_SIZE) {                                                                      \
    for (int other = SUBGROUP_SIZE; other < (lanes); other += SUBGROUP_SIZE) {                     \
      value = combine(value, partial[LOCAL_ID + other]);                                           \
    }                                                                                              \
    FOLD_SUBGROUP(lanes, combine, value)                                                           \
    for (int other = 0; other < (lanes); other += SUBGROUP_SIZE) partial[LOCAL_ID + other] = value; \
  }                                                                                                \
  BARRIER();                                                                                       \
  value = partial[LOCAL_ID];

#else

#define FOLD_SUBGROUP(lanes, combine, value)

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
