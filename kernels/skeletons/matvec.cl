// A part of vectors.cl whose MATRIX is not quantized. The time goes on reading that.
//
// A load takes a pack of PACK neighbouring elements. ALONG_K, they belong to one row and meet as many
// elements of the vector, which are loaded VECTOR_PACK at a time. Otherwise they belong to PACK rows,
// and meet one element of it.

#define K (RANK - 1)
#define AT_ONCE STEPS
#define TEAM_ROWS (ALONG_K == 1 ? 1 : PACK)
#define PACK_DEPTH (ALONG_K == 1 ? PACK : 1)
#define VECTOR_LOADS (PACK_DEPTH / VECTOR_PACK)

// Element `e` of the four or eight in a wide load.
#define BITS_IN(pack, count, e) (count == 4 ? word_of(pack, e) : (word_of(pack, (e) / 2) >> ((e) % 2 * 16)) & 0xffffu)

#if PACK == 1
#define Pack T
#define LOAD_PACK(index) MATRIX_ELEMENT(index)
#define UNPACK(pack, e) (pack)
#else
#define Pack quad_uint
#define LOAD_PACK(index) LOAD128(MATRIX, CAST(uint, index) / CAST(uint, PACK))
#define UNPACK(pack, e) MATRIX_VALUE(BITS_IN(pack, PACK, e))
#endif

// The `f`th load for the pack at `k`. Those past the vector's end repeat its last.
#define FACTOR_INDEX(k, f, is_whole) \
  (at[2] + (is_whole || f == 0 ? (k) + f * VECTOR_PACK : min((k) + f * VECTOR_PACK, depth - 1)) * STRIDE(2, K))
#if VECTOR_PACK > 1
#define Factor quad_uint
#define LOAD_FACTOR(k, f, is_whole) LOAD128(2, CAST(uint, FACTOR_INDEX(k, f, is_whole)) / CAST(uint, VECTOR_PACK))
#define FACTOR(loads, e) VECTOR_VALUE(BITS_IN(loads[(e) / VECTOR_PACK], VECTOR_PACK, (e) % VECTOR_PACK))
#else
#define Factor T
#ifdef STAGED_LENGTH
#define LOAD_FACTOR(k, f, is_whole) (PACK_DEPTH == 1 ? STAGED_ELEMENT(k) : STAGED(k, f))
#else
#define LOAD_FACTOR(k, f, is_whole) VECTOR_ELEMENT(FACTOR_INDEX(k, f, is_whole))
#endif
#define FACTOR(loads, e) loads[(e) % PACK_DEPTH]
#endif

// Takes `count` packs, whose loads are all in flight together.
#define ADD_PACKS(count, is_whole)                                                  \
  {                                                                                 \
    Pack packs[count];                                                              \
    Factor factors[count][VECTOR_LOADS];                                            \
    UNROLL for (int item = 0; item < count; ++item) {                               \
      packs[item] = LOAD_PACK(matrix_at + (k + item * step) * STRIDE(MATRIX, K));   \
      UNROLL for (int f = 0; f < VECTOR_LOADS; ++f) {                               \
        factors[item][f] = LOAD_FACTOR(k + item * step, f, is_whole);               \
      }                                                                             \
    }                                                                               \
    UNROLL for (int item = 0; item < count; ++item) {                               \
      UNROLL for (int e = 0; e < PACK; ++e) {                                       \
        T product = UNPACK(packs[item], e) * FACTOR(factors[item], e);              \
        if (is_whole || k + e % PACK_DEPTH < depth) sums[e % TEAM_ROWS] += product; \
      }                                                                             \
    }                                                                               \
  }

#ifdef EARLIER_SUM
#define FINISH_ROW { if (PARAMETER(1) != 0) sum += EARLIER_SUM; APPLY_AFTER(sum) }  // the task may accumulate
#else
#define FINISH_ROW APPLY_AFTER(sum)
#endif

{
  int lane = ALONG_K == 1 ? LOCAL_ID & (LANES - 1) : LOCAL_ID / TEAMS;
  int own_row = (ALONG_K == 1 ? LOCAL_ID / LANES : LOCAL_ID % TEAMS) * TEAM_ROWS;
  int step = LANES * PACK_DEPTH;
  BEGIN_ROUNDS
    int depth = own_row < rows ? DEPTH : 0;
    int matrix_at = at[MATRIX] + (first_row + own_row) * STRIDE(MATRIX, ROW_AXIS);
    int k = lane * PACK_DEPTH;
    for (; k + (AT_ONCE - 1) * step + PACK_DEPTH <= depth; k += AT_ONCE * step) ADD_PACKS(AT_ONCE, true)
    for (; k < depth; k += step) ADD_PACKS(1, false)
  END_ROUNDS
}
