// Applies `after` to `count` of a thread's results. ITEMS of them fetch their inputs together, since one
// by one each would wait for the store before it.
//
// The kernel defines LOCATE_RESULT(number), which declares what PLACE_OF needs, and with those RESULT and
// whether it IS_IN_OUTPUT.

#define INDEX_OF PLACE_OF
#define FINISH_ITEMS(IS_FETCHED, IS_STORED)           \
  {                                                   \
    DECLARE_INPUTS(ITEMS)                             \
    RESULT_TYPE held[ITEMS];                          \
    UNROLL for (int item = 0; item < ITEMS; ++item) { \
      LOCATE_RESULT((done + item))                    \
      if (IS_FETCHED) {                               \
        held[item] = RESULT;                          \
        FETCH_INPUTS                                  \
      }                                               \
    }                                                 \
    UNROLL for (int item = 0; item < ITEMS; ++item) { \
      LOCATE_RESULT((done + item))                    \
      if (IS_STORED) {                                \
        RESULT_TYPE result = held[item];              \
        EVALUATE                                      \
        STORE_RESULTS                                 \
      }                                               \
    }                                                 \
  }
#define IS_WANTED(count) (done + item < (count) && IS_IN_OUTPUT)
#define FINISH_RESULTS(count) \
  for (int done = 0; done < (count); done += ITEMS) FINISH_ITEMS(IS_WANTED(count), IS_WANTED(count))
