// C = A B where C is one row or one column, so that the time goes on reading the MATRIX. Its lines
// (the rows of A, or the columns of B) lie along LINE_AXIS, and LANES threads share the k of a line.
//
// A load takes a pack of PACK neighbouring elements. ALONG_K, they belong to one line and meet a pack
// of the VECTOR. Otherwise they belong to PACK lines, and meet one element of it.

#define LANES PARAMETER(1)
#define AT_ONCE 4
#define TEAMS (GROUP_SIZE / LANES)
#define TEAM_LINES (ALONG_K == 1 ? 1 : PACK)
#define PACK_DEPTH (ALONG_K == 1 ? PACK : 1)

#if PACK == 1
#define Pack T
#define LOAD_PACK(slot, index) LOAD_ONE(slot, index)
#define UNPACK(pack, e) (pack)
#else
#define Pack quad_uint
#define LOAD_PACK(slot, index) LOAD128(slot, CAST(uint, index) / CAST(uint, PACK))
#define WORD(pack, i) ((i) == 0 ? pack.x : (i) == 1 ? pack.y : (i) == 2 ? pack.z : pack.w)
#if PACK == 4
#define UNPACK(pack, e) DECODE(WORD(pack, e))
#else
#define UNPACK(pack, e) DECODE((WORD(pack, (e) / 2) >> ((e) % 2 * 16)) & 0xffffu)
#endif
#endif
#define LOAD_ONE(slot, index) LOAD_##slot(index)
#define LOAD_SCALAR(slot, index) LOAD_ONE(slot, index)

#if ALONG_K
#define Factor Pack
#define LOAD_FACTOR LOAD_PACK
#define FACTOR(factor, e) UNPACK(factor, e)
#else
#define Factor T
#define LOAD_FACTOR LOAD_SCALAR
#define FACTOR(factor, e) (factor)
#endif

// Takes `count` packs, whose loads are all in flight together.
#define ADD_PACKS(count, is_whole)                                                      \
  {                                                                                     \
    Pack packs[count];                                                                  \
    Factor factors[count];                                                              \
    UNROLL for (int item = 0; item < count; ++item) {                                   \
      packs[item] = LOAD_PACK(MATRIX, matrix_at + (k + item * step) * STRIDE(MATRIX, K)); \
      factors[item] = LOAD_FACTOR(VECTOR, vector_at + (k + item * step) * STRIDE(VECTOR, K)); \
    }                                                                                   \
    UNROLL for (int item = 0; item < count; ++item) {                                   \
      UNROLL for (int e = 0; e < PACK; ++e) {                                           \
        T product = UNPACK(packs[item], e) * FACTOR(factors[item], e);                  \
        if (is_whole || k + e % PACK_DEPTH < depth) sums[e % TEAM_LINES] += product;    \
      }                                                                                 \
    }                                                                                   \
  }

KERNEL(SHARED(T, partial, GROUP_SIZE * TEAM_LINES))
  int group_lines = TEAMS * TEAM_LINES;
  int groups_per_batch = (EXTENT(LINE_AXIS) + group_lines - 1) / group_lines;
  int batch = GROUP_ID / groups_per_batch;
  int first_line = GROUP_ID % groups_per_batch * group_lines;
  int lines = batch < EXTENT(BATCH) ? min(group_lines, EXTENT(LINE_AXIS) - first_line) : 0;

  int lane = ALONG_K == 1 ? LOCAL_ID % LANES : LOCAL_ID / TEAMS;
  int own_line = (ALONG_K == 1 ? LOCAL_ID / LANES : LOCAL_ID % TEAMS) * TEAM_LINES;
  int depth = own_line < lines ? EXTENT(K) : 0;
  int matrix_at = MATRIX_START(MATRIX) + (first_line + own_line) * STRIDE(MATRIX, LINE_AXIS);
  int vector_at = MATRIX_START(VECTOR);

  T sums[TEAM_LINES];
  UNROLL for (int e = 0; e < TEAM_LINES; ++e) sums[e] = CAST(T, 0);
  int step = LANES * PACK_DEPTH;
  int k = lane * PACK_DEPTH;
  for (; k + (AT_ONCE - 1) * step + PACK_DEPTH <= depth; k += AT_ONCE * step) ADD_PACKS(AT_ONCE, true)
  for (; k < depth; k += step) ADD_PACKS(1, false)

  UNROLL for (int e = 0; e < TEAM_LINES; ++e) partial[lane * group_lines + own_line + e] = sums[e];
  BARRIER();
  for (int line = LOCAL_ID; line < lines; line += GROUP_SIZE) {
    T sum = partial[line];
    for (int other = 1; other < LANES; ++other) sum += partial[other * group_lines + line];
    int row = LINE_AXIS == M ? first_line + line : 0;
    int column = LINE_AXIS == N ? first_line + line : 0;
    EMIT(INDEX_OF(0), sum)
    APPLY_EPILOGUE
  }
END_KERNEL
