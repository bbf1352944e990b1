// Pools, and convolutions whose groups have few outputs. A thread folds ITEMS windows of one column,
// and loads the pixels that they share only once.

#define THREAD_COUNT PARAMETER(0)

// A large window is not written out, and then there is one item.
#if TAPS <= 64
#define MAYBE_UNROLL UNROLL
#else
#define MAYBE_UNROLL
#endif

// The rows that the items see are counted from the first one's top, in steps of ROW_STEP.
#define ROW_STEP (ITEMS == 1 ? DILATION_Y : 1)
#define LAST_ROW ((ITEMS - 1) * STRIDE_Y + (TAPS_Y - 1) * DILATION_Y)
#define IS_TAP(down) ((down) >= 0 && (down) % DILATION_Y == 0 && (down) / DILATION_Y < TAPS_Y)

KERNEL(NO_SHARED_ARRAYS)
  int batch = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  if (batch < THREAD_COUNT) {
    TAKE_DIGIT(column, batch, EXTENT(COLUMN))
    TAKE_DIGIT(band, batch, (EXTENT(ROW) + ITEMS - 1) / ITEMS)
    TAKE_DIGIT(own, batch, EXTENT(OUTPUT))
    TAKE_DIGIT(group, batch, EXTENT(GROUP))
    int top = TOP_OF(band * ITEMS);
    int left = LEFT_OF(column);
    float totals[ITEMS];
    UNROLL for (int item = 0; item < ITEMS; ++item) totals[item] = BORDER;

    for (int channel = 0; channel < EXTENT(CHANNEL); ++channel) {
      int start = OFFSET(1) + batch * STRIDE(1, BATCH) + group * STRIDE(1, GROUP) + channel * STRIDE(1, CHANNEL) +
                  PIXEL_OFFSET(top, left);
      MAYBE_UNROLL for (int y = 0; y <= LAST_ROW; y += ROW_STEP) {
        MAYBE_UNROLL for (int x = 0; x < TAPS_X; ++x) {
          float pixel = BORDER;
          if (IS_INSIDE(top + y, left + x * DILATION_X)) pixel = LOAD_1(start + PIXEL_OFFSET(y, x * DILATION_X));
          UNROLL for (int item = 0; item < ITEMS; ++item) {
            int down = y - item * STRIDE_Y;
            if (IS_TAP(down)) {
#ifdef COMBINE
              totals[item] = COMBINE(totals[item], pixel);
#else
              float weight = LOAD_2(WEIGHTS_OF(own) + channel * TAPS + down / DILATION_Y * TAPS_X + x);
              ADD_PRODUCT(totals[item], pixel, weight)
#endif
            }
          }
        }
      }
    }
    UNROLL for (int item = 0; item < ITEMS; ++item) {
      int row = band * ITEMS + item;
      if (row < EXTENT(ROW)) APPLY_AFTER(totals[item])
    }
  }
END_KERNEL
