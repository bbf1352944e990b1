// The start of a kernel that multiplies one or more matrices by a vector. A block of matvec.cl,
// block_product.cl or rounded_product.cl follows for each, which is a PART.
//
// A group takes one vector and one band of rows, in rounds. In a round, each team of LANES threads has
// TEAM_ROWS rows. Groups that run together take the same band, and so find a matrix that vectors share
// in the cache. Each part has a range of the bands, and a chained part the range of the one before. A
// group goes through every part, with no rows in those of other groups, since some drivers miscompile
// barriers in conditional code.

#define VECTOR_COUNT PARAMETER(0)
#define FIRST_BAND(part) (part == 0 ? 0 : PART_PARAMETER(part, 0))
#define END_BAND(part) PART_PARAMETER(part, 1)
#define ROW_COUNT(part) PART_PARAMETER(part, 2)
#define BAND_ROWS(part) PART_PARAMETER(part, 3)
#define LANES PART_PARAMETER(PART, 4)
#define TEAMS (GROUP_SIZE / LANES)
#define DEPTH (EXTENT(RANK - 1) * (ROW_AXIS == RANK - 2 ? 1 : EXTENT(ROW_AXIS + 1)))
#define PLACE_OF(slot) (at[slot] + (first_row + row) * STRIDE(slot, ROW_AXIS))

// Declares where the group's band of a part starts, and its length. A lone part does without the
// tests, which cost NVIDIA's OpenCL 8% of a quantized product's time.
#define LOCATE_BAND(part)                                                                     \
  bool is_in_part = PART_COUNT == 1 || (band >= FIRST_BAND(part) && band < END_BAND(part));   \
  int band_start = is_in_part ? (band - FIRST_BAND(part)) * BAND_ROWS(part) : 0;              \
  int band_length = is_in_part ? min(BAND_ROWS(part), ROW_COUNT(part) - band_start) : 0;

// Between these two, a thread works out `sums`: its `lane`'s share of TEAM_ROWS rows. They start at
// `own_row` among the round's `rows`, which start at `first_row`.
#define BEGIN_ROUNDS                                                                          \
  LOCATE_BAND(PART)                                                                           \
  int group_rows = TEAMS * TEAM_ROWS;                                                         \
  FOR_EACH_ROUND {                                                                            \
    int first_row = band_start + done;                                                        \
    int rows = min(group_rows, band_length - done);                                           \
    T sums[TEAM_ROWS];                                                                        \
    UNROLL for (int item = 0; item < TEAM_ROWS; ++item) sums[item] = CAST(T, 0);
#define END_ROUNDS ADD_UP_LANES }

// Only a staged vector makes a band longer than a round, and compilers gain by knowing that.
#ifdef STAGED_LENGTH
#define FOR_EACH_ROUND for (int done = 0; done < (IS_IN_SUBGROUP == 1 ? band_length : BAND_ROWS(PART)); done += group_rows)
#else
#define FOR_EACH_ROUND int done = 0;
#endif

// ADD_UP_LANES is one of these. They give each row's `sum` to FINISH_ROW. So many LANES_IN_STEP add
// up their shares without local memory.
#define PLUS(a, b) ((a) + (b))
#define ADD_UP_IN_SUBGROUP                                \
  T sum = CAST(T, 0);                                     \
  UNROLL for (int item = 0; item < TEAM_ROWS; ++item) {   \
    T share = sums[item];                                 \
    FOLD_SUBGROUP(LANES, PLUS, share)                     \
    sum = lane == item ? share : sum;                     \
  }                                                       \
  int row = own_row + lane;                               \
  if (lane < TEAM_ROWS && row < rows) FINISH_ROW

#define ADD_UP_IN_GROUP                                                                                 \
  UNROLL for (int item = 0; item < TEAM_ROWS; ++item) {                                                 \
    T share = sums[item];                                                                               \
    FOLD_SUBGROUP(LANES_IN_STEP, PLUS, share)                                                           \
    shares[lane * group_rows + own_row + item] = share;                                                 \
  }                                                                                                     \
  BARRIER();                                                                                            \
  for (int row = LOCAL_ID; row < rows; row += GROUP_SIZE) {                                             \
    T sum = shares[row];                                                                                \
    for (int other = LANES_IN_STEP; other < LANES; other += LANES_IN_STEP) {                            \
      sum += shares[other * group_rows + row];                                                          \
    }                                                                                                   \
    FINISH_ROW                                                                                          \
  }                                                                                                     \
  BARRIER();

#ifndef STAGED_LENGTH
#define STAGING_ARRAYS
#define STAGE(length)
#endif

KERNEL(SHARE_ARRAYS STAGING_ARRAYS)
  int band = GROUP_ID / VECTOR_COUNT;
  LOCATE(GROUP_ID % VECTOR_COUNT, ROW_AXIS)
  STAGE((band < END_BAND(PART_COUNT - 1) ? DEPTH : 0))
