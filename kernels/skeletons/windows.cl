// What the kernels of a Window share. Operand 1 is the images, and operand 2 any weights. The windows
// are TAPS_Y by TAPS_X, STRIDE_Y and STRIDE_X apart, with their pixels DILATION_Y and DILATION_X apart.

#define BATCH 0
#define GROUP 1
#define OUTPUT 2
#define ROW 3
#define COLUMN 4
#define CHANNEL 5
#define TAPS (TAPS_Y * TAPS_X)

#define HEIGHT PARAMETER(1)
#define WIDTH PARAMETER(2)
#define TOP_OF(row) (PARAMETER(3) + (row) * STRIDE_Y)
#define LEFT_OF(column) (PARAMETER(4) + (column) * STRIDE_X)
#define IS_INSIDE(y, x) (CAST(uint, y) < CAST(uint, HEIGHT) && CAST(uint, x) < CAST(uint, WIDTH))
#define PIXEL_OFFSET(y, x) ((y) * STRIDE(1, CHANNEL + 1) + (x) * STRIDE(1, CHANNEL + 2))

// Takes the remainder by `divisor` off `rest`.
#define TAKE_DIGIT(name, rest, divisor)                           \
  int name = rest;                                                \
  rest = CAST(int, CAST(uint, rest) / CAST(uint, divisor));       \
  name -= rest * (divisor);

// In tiles, a group's outputs are one side of a product, and the pixels of all its images the other.
#define PIXEL_COUNT (EXTENT(BATCH) * EXTENT(ROW) * EXTENT(COLUMN))
#define LOCATE_PIXEL(pixel)                      \
  int batch = pixel;                             \
  TAKE_DIGIT(column, batch, EXTENT(COLUMN))      \
  TAKE_DIGIT(row, batch, EXTENT(ROW))

// Groups that run together share their pixels. Spare ones repeat the last group.
#define LOCATE_TILE(outputs, pixels)                                                 \
  int group = GROUP_ID;                                                              \
  TAKE_DIGIT(first_output, group, (EXTENT(OUTPUT) + outputs - 1) / outputs)          \
  TAKE_DIGIT(first_pixel, group, (PIXEL_COUNT + pixels - 1) / pixels)                \
  first_output *= outputs;                                                           \
  first_pixel *= pixels;                                                             \
  bool is_spare = group >= EXTENT(GROUP);                                            \
  group = min(group, EXTENT(GROUP) - 1);

// Where the window of a pixel starts, which may be outside its image.
#define PLAN_WINDOW(pixel, top, left, start)                                                         \
  {                                                                                                  \
    LOCATE_PIXEL(pixel)                                                                              \
    top = TOP_OF(row);                                                                               \
    left = LEFT_OF(column);                                                                          \
    start = OFFSET(1) + batch * STRIDE(1, BATCH) + group * STRIDE(1, GROUP) + PIXEL_OFFSET(top, left); \
  }
#define WEIGHTS_OF(own) (OFFSET(2) + group * STRIDE(2, GROUP) + (own) * STRIDE(2, OUTPUT))

// The `position`th of channels, each with all its window's pixels.
#define CHANNEL_AT(position) CAST(int, CAST(uint, position) / CAST(uint, TAPS))
#define DOWN_AT(position) (CAST(int, CAST(uint, position) / CAST(uint, TAPS_X) % CAST(uint, TAPS_Y)) * DILATION_Y)
#define ALONG_AT(position) (CAST(int, CAST(uint, position) % CAST(uint, TAPS_X)) * DILATION_X)

#define PLACE_OF(slot)                                                                               \
  (OFFSET(slot) + batch * STRIDE(slot, BATCH) + group * STRIDE(slot, GROUP) + own * STRIDE(slot, OUTPUT) + \
   row * STRIDE(slot, ROW) + column * STRIDE(slot, COLUMN))
