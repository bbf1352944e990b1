// The start of a kernel that multiplies one or more matrices by a vector. A block of matvec.cl or
// block_product.cl follows for each, which is a PART.
//
// A group takes one vector and one band of rows. Groups that run together take the same band, and so
// find a matrix that vectors share in the cache. Each part has a range of the bands, and a chained
// part the range of the one before. A group goes through every part, with no rows in those of other
// groups, since some drivers miscompile barriers in conditional code.

#define VECTOR_COUNT PARAMETER(0)
#define FIRST_BAND PART_PARAMETER(PART, 0)
#define END_BAND(part) PART_PARAMETER(part, 1)
#define ROW_COUNT PART_PARAMETER(PART, 2)
#define LANES PART_PARAMETER(PART, 3)  // threads that share a row
#define DEPTH (EXTENT(RANK - 1) * (ROW_AXIS == RANK - 2 ? 1 : EXTENT(ROW_AXIS + 1)))
#define PLACE_OF(slot) (at[slot] + (first_row + row) * STRIDE(slot, ROW_AXIS))

// Declares the group's `first_row` and its count of `rows`, of at most `group_rows`. A lone part does
// without the tests, which cost NVIDIA's OpenCL 8% of a quantized product's time.
#define LOCATE_ROWS                                                                        \
  bool is_in_part = PART_COUNT == 1 || (band >= FIRST_BAND && band < END_BAND(PART));      \
  int first_row = is_in_part ? (band - (PART == 0 ? 0 : FIRST_BAND)) * group_rows : 0;     \
  int rows = is_in_part ? min(group_rows, ROW_COUNT - first_row) : 0;

#ifndef STAGED_LENGTH
#define STAGING_ARRAYS
#define STAGE(length)
#endif

KERNEL(SHARE_ARRAYS STAGING_ARRAYS)
  int band = GROUP_ID / VECTOR_COUNT;
  LOCATE(GROUP_ID % VECTOR_COUNT, ROW_AXIS)
  STAGE(band < END_BAND(PART_COUNT - 1) ? DEPTH : 0)
