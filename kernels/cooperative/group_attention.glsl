// Attention in f16, on matrices that the whole group holds. A value for each row is kept as Lines, a
// narrow matrix that repeats it along the row.

#define Lines Matrix(float, ROWS, (GROUP_SIZE / 8), Accumulator)
#define Scores Matrix(float, ROWS, COLUMNS, Accumulator)
#define Sums Matrix(float, ROWS, DEPTH, Accumulator)
#define Queries Matrix(float16_t, ROWS, DEPTH, A)
#define Stored(width, columns) Stored_OF_WIDTH(width, columns)
#define Stored_OF_WIDTH(width, columns) Matrix(FLOAT_OF_WIDTH_##width, ROWS, columns, Accumulator)

float higher(const in float a, const in float b) { return max(a, b); }
float larger(const in float a, const in float b) { return max(abs(a), abs(b)); }
float either(const in float a, const in float b) { return a; }
float plus(const in float a, const in float b) { return a + b; }

// The first parameters of a function for coopMatPerElementNV.
#define OF_ELEMENT const in uint row, const in uint column, const in float element

float within_sight(OF_ELEMENT, const in int first_row, const in int first_key) {
  return first_key + int(column) > LAST_KEY_OF(first_row + int(row)) ? HIDDEN : element;
}

float stored_feature(OF_ELEMENT, const in int start, const in int first_row, const in int feature, const in int count) {
  int own_row = first_row + int(row);
  if (own_row < ROW_COUNT && int(column) < count) STORE_RESULT(start + ROW_OFFSET(0, own_row) + feature + int(column), element);
  return element;
}

#define DECLARE_ROWS(name, edges, slot, axis, count, length) \
  DECLARE_LAYOUT(name, edges, count, length, uint(STRIDE(slot, axis)) & ~uint(128 / WIDTH_##slot - 1))
#define ALIGNED_START(slot) (uint(at[slot]) & ~uint(128 / WIDTH_##slot - 1))
#define WIDTH_0 OUTPUT_WIDTH
#define WIDTH_1 QUERY_WIDTH
#define WIDTH_2 16
#define WIDTH_3 16
#define WIDTH_4 MASK_WIDTH

// The rows of several heads are not evenly spaced, so they are loaded and stored an element at a time.
#if MIXES_HEADS
float loaded_query(OF_ELEMENT, const in int start, const in int first_row) {
  int own_row = REAL_ROW(first_row + int(row));
  return column < KEY_FEATURES ? LOAD_QUERY(start + ROW_OFFSET(1, own_row) + int(column)) : 0.0;
}
#endif

#if !IS_MASKED
#define ADD_MASK(edges)
#elif MIXES_HEADS
float masked(OF_ELEMENT, const in int start, const in int first_row, const in int first_key) {
  int own_row = REAL_ROW(first_row + int(row));
  float added = float(floats4[start + ROW_OFFSET(4, own_row) + min(first_key + int(column), EXTENT(KEYS) - 1)]);
  return element + MASK_TERM(added);
}
#define ADD_MASK(edges) coopMatPerElementNV(scores, scores, masked, at[4], first_row, first_key);
#else
#define ADD_MASK(edges)                                                                            \
  Stored(MASK_WIDTH, COLUMNS) mask;                                                                \
  coopMatLoadTensorNV(mask, floats4, ALIGNED_START(4),                                             \
                      sliceTensorLayoutNV(mask_##edges, first_row, ROWS, first_key, COLUMNS));     \
  Scores added = Scores(mask);                                                                     \
  UNROLL for (int i = 0; i < scores.length(); ++i) scores[i] += MASK_TERM(added[i]);
#endif

#define ADD_KEYS(edges, may_pass_end)                                                              \
  {                                                                                                \
    Matrix(float16_t, DEPTH, COLUMNS, B) keys;                                                     \
    coopMatLoadTensorNV(keys, floats2, ALIGNED_START(2),                                           \
                        sliceTensorLayoutNV(keys_##edges, first_key, COLUMNS, 0, DEPTH), TRANSPOSITION); \
    Scores scores = coopMatMulAdd(queries, keys, Scores(0.0)) * scales;                            \
    ADD_MASK(edges)                                                                                \
    if (may_pass_end) coopMatPerElementNV(scores, scores, within_sight, first_row, first_key);     \
    Lines top, decays;                                                                             \
    coopMatReduceNV(top, scores, gl_CooperativeMatrixReduceRowNV, higher);                         \
    UNROLL for (int i = 0; i < top.length(); ++i) {                                                \
      float risen = max(top[i], highest[i]);                                                       \
      decays[i] = exp2(highest[i] - risen);                                                        \
      highest[i] = risen;                                                                          \
    }                                                                                              \
    Scores shifts;                                                                                 \
    coopMatReduceNV(shifts, highest, gl_CooperativeMatrixReduceRowNV, either);                     \
    UNROLL for (int i = 0; i < scores.length(); ++i) scores[i] = exp2(scores[i] - shifts[i]);      \
    coopMatReduceNV(top, scores, gl_CooperativeMatrixReduceRowNV, plus);                           \
    totals = totals * decays + top;                                                                \
    Sums wide_decays;                                                                              \
    coopMatReduceNV(wide_decays, decays, gl_CooperativeMatrixReduceRowNV, either);                 \
    Matrix(float16_t, COLUMNS, DEPTH, B) values;                                                   \
    coopMatLoadTensorNV(values, floats3, ALIGNED_START(3),                                         \
                        sliceTensorLayoutNV(values_##edges, first_key, COLUMNS, 0, DEPTH));        \
    sums = coopMatMulAdd(Matrix(float16_t, ROWS, COLUMNS, A)(scores), values, sums * wide_decays); \
  }

KERNEL(NO_SHARED_ARRAYS)
  LOCATE_GROUP
  if (is_spare) return;
  DECLARE_ROWS(keys_checked, Checked, 2, KEYS, key_end, KEY_FEATURES)
  DECLARE_ROWS(values_checked, Checked, 3, KEYS, key_end, VALUE_FEATURES)
  DECLARE_ROWS(keys_unchecked, Unchecked, 2, KEYS, key_end, KEY_FEATURES)
  DECLARE_ROWS(values_unchecked, Unchecked, 3, KEYS, key_end, VALUE_FEATURES)
  bool has_whole_tiles = KEY_FEATURES == DEPTH && VALUE_FEATURES == DEPTH;
#if IS_MASKED && !MIXES_HEADS
  DECLARE_ROWS(mask_checked, Checked, 4, QUERIES, ROW_COUNT, EXTENT(KEYS))
  DECLARE_ROWS(mask_unchecked, Unchecked, 4, QUERIES, ROW_COUNT, EXTENT(KEYS))
  has_whole_tiles = has_whole_tiles && first_row + ROWS <= ROW_COUNT;
#endif

#if MIXES_HEADS
  Sums given = Sums(0.0);
  coopMatPerElementNV(given, given, loaded_query, at[1], first_row);
#else
  DECLARE_ROWS(query_layout, Checked, 1, QUERIES, ROW_COUNT, KEY_FEATURES)
#if QUERY_WIDTH == 16
  Queries given;
#else
  Sums given;
#endif
  coopMatLoadTensorNV(given, floats1, ALIGNED_START(1), sliceTensorLayoutNV(query_layout, first_row, ROWS, 0, DEPTH));
#endif
#if QUERY_WIDTH == 16
  float scales = SCALE * LOG2_E;
#else
  Sums largest;
  Scores scales;
  coopMatReduceNV(largest, given, gl_CooperativeMatrixReduceRowNV, larger);
  coopMatReduceNV(scales, largest, gl_CooperativeMatrixReduceRowNV, either);
  UNROLL for (int i = 0; i < given.length(); ++i) given[i] *= TWO_TO(-QUERY_EXPONENT(largest[i]));
  UNROLL for (int i = 0; i < scales.length(); ++i) scales[i] = SCALE * LOG2_E * TWO_TO(QUERY_EXPONENT(scales[i]));
#endif
  Queries queries = Queries(given);

  Sums sums = Sums(0.0);
  Lines totals = Lines(0.0);
  Lines highest = Lines(-3.0e38);  // finite, so that hidden scores less this are not NaN
  int keys_seen_by_all = has_whole_tiles ? LAST_KEY_OF(first_row) + 1 : 0;
  int first_key = stripe * COLUMNS;
  [[dont_unroll]] for (; first_key + COLUMNS <= keys_seen_by_all; first_key += KEY_STEP) ADD_KEYS(unchecked, false)
  [[dont_unroll]] for (; first_key < key_end; first_key += KEY_STEP) ADD_KEYS(checked, true)

#if IS_STRIPED
  highest *= LN_2;
  coopMatPerElementNV(highest, highest, stored_feature, at[0], first_row, LEVEL_FEATURE, 1);
  coopMatPerElementNV(totals, totals, stored_feature, at[0], first_row, TOTAL_FEATURE, 1);
#else
  Sums factors;
  UNROLL for (int i = 0; i < totals.length(); ++i) totals[i] = totals[i] == 0.0 ? 0.0 : 1.0 / totals[i];
  coopMatReduceNV(factors, totals, gl_CooperativeMatrixReduceRowNV, either);
  sums = sums * factors;
#endif
#if MIXES_HEADS
  coopMatPerElementNV(sums, sums, stored_feature, at[0], first_row, 0, VALUE_FEATURES);
#else
  DECLARE_ROWS(output_layout, Checked, 0, QUERIES, ROW_COUNT, VALUE_FEATURES)
  Stored(OUTPUT_WIDTH, DEPTH) result = Stored(OUTPUT_WIDTH, DEPTH)(sums);
  coopMatStoreTensorNV(result, floats0, ALIGNED_START(0), sliceTensorLayoutNV(output_layout, first_row, ROWS, 0, DEPTH));
#endif
  FINISH_TILE
END_KERNEL
