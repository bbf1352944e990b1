// Folds among `lanes` neighbouring threads, a power of two up to 256, of which this is `lane`.

// Leaves the combination of the lanes' values in the first lane's `partial`.
#define FOLD_LANES(lanes, combine, value)                                            \
  partial[LOCAL_ID] = value;                                                         \
  for (int apart = 64; apart > 0; apart /= 4) {                                      \
    BARRIER();                                                                       \
    if (apart < lanes && lane < apart) {                                             \
      value = combine(value, partial[LOCAL_ID + apart]);                             \
      if (2 * apart < lanes) {                                                       \
        value = combine(value, combine(partial[LOCAL_ID + 2 * apart], partial[LOCAL_ID + 3 * apart])); \
      }                                                                              \
      partial[LOCAL_ID] = value;                                                     \
    }                                                                                \
  }

// Gives the combination to every lane.
#define SHARE_FOLD(lanes, combine, value) \
  FOLD_LANES(lanes, combine, value)       \
  BARRIER();                              \
  value = partial[LOCAL_ID - lane];       \
  BARRIER();
