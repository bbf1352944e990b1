// Attention in f16, on matrices that the whole group holds. A value for each row is kept as a matrix
// that repeats it along the row.

#define Scores Matrix(float, ROWS, COLUMNS, Accumulator)
#define Sums Matrix(float, ROWS, DEPTH, Accumulator)

float higher(const in float a, const in float b) { return max(a, b); }
float either(const in float a, const in float b) { return a; }
float plus(const in float a, const in float b) { return a + b; }

float masked(const in uint row, const in uint column, const in float score, const in int first_query,
             const in int first_key) {
  return first_key + int(column) > LAST_KEY_OF(first_query + int(row)) ? HIDDEN : score;
}

float reciprocal(const in uint row, const in uint column, const in float total) {
  return total == 0.0 ? 0.0 : 1.0 / total;
}

#define DECLARE_ROWS(name, edges, slot, axis, count) \
  DECLARE_LAYOUT(name, edges, count, EXTENT(FEATURES), ALIGNED(STRIDE(slot, axis)))

#define ADD_KEYS(key_layout, value_layout, needs_mask)                                             \
  {                                                                                                \
    Matrix(float16_t, DEPTH, COLUMNS, B) keys;                                                     \
    coopMatLoadTensorNV(keys, floats2, ALIGNED(at[2]),                                             \
                        sliceTensorLayoutNV(key_layout, first_key, COLUMNS, 0, DEPTH), TRANSPOSITION); \
    Scores scores = coopMatMulAdd(queries, keys, Scores(0.0)) * SCALE;                             \
    if (needs_mask) coopMatPerElementNV(scores, scores, masked, first_query, first_key);           \
    Scores top, decays;                                                                            \
    coopMatReduceNV(top, scores, gl_CooperativeMatrixReduceRowNV, higher);                         \
    UNROLL for (int i = 0; i < scores.length(); ++i) {                                             \
      float risen = max(top[i], highest[i]);                                                       \
      decays[i] = exp2(highest[i] - risen);                                                        \
      scores[i] = exp2(scores[i] - risen);                                                         \
      highest[i] = risen;                                                                          \
    }                                                                                              \
    coopMatReduceNV(top, scores, gl_CooperativeMatrixReduceRowNV, plus);                           \
    totals = totals * decays + top;                                                                \
    Sums wide_decays;                                                                              \
    coopMatReduceNV(wide_decays, decays, gl_CooperativeMatrixReduceRowNV, either);                 \
    Matrix(float16_t, COLUMNS, DEPTH, B) values;                                                   \
    coopMatLoadTensorNV(values, floats3, ALIGNED(at[3]),                                           \
                        sliceTensorLayoutNV(value_layout, first_key, COLUMNS, 0, DEPTH));          \
    sums = coopMatMulAdd(Matrix(float16_t, ROWS, COLUMNS, A)(scores), values, sums * wide_decays); \
  }

KERNEL(NO_SHARED_ARRAYS)
  LOCATE_QUERIES
  DECLARE_ROWS(output_layout, Checked, 0, QUERIES, EXTENT(QUERIES))
  DECLARE_ROWS(query_layout, Checked, 1, QUERIES, EXTENT(QUERIES))
  DECLARE_ROWS(keys_checked, Checked, 2, KEYS, key_count)
  DECLARE_ROWS(values_checked, Checked, 3, KEYS, key_count)
  DECLARE_ROWS(keys_unchecked, Unchecked, 2, KEYS, key_count)
  DECLARE_ROWS(values_unchecked, Unchecked, 3, KEYS, key_count)

  Matrix(float16_t, ROWS, DEPTH, A) queries;
  coopMatLoadTensorNV(queries, floats1, ALIGNED(at[1]), sliceTensorLayoutNV(query_layout, first_query, ROWS, 0, DEPTH));
  Sums sums = Sums(0.0);
  Scores totals = Scores(0.0);
  Scores highest = Scores(-3.0e38);  // finite, so that hidden scores less this are not NaN

  int keys_seen_by_all = EXTENT(FEATURES) == DEPTH ? LAST_KEY_OF(first_query) + 1 : 0;
  int first_key = 0;
  [[dont_unroll]] for (; first_key + COLUMNS <= keys_seen_by_all; first_key += COLUMNS) {
    ADD_KEYS(keys_unchecked, values_unchecked, false)
  }
  [[dont_unroll]] for (; first_key < key_count; first_key += COLUMNS) ADD_KEYS(keys_checked, values_checked, true)

  Sums factors;
  coopMatPerElementNV(totals, totals, reciprocal);
  coopMatReduceNV(factors, totals, gl_CooperativeMatrixReduceRowNV, either);
  Matrix(float16_t, ROWS, DEPTH, Accumulator) result = Matrix(float16_t, ROWS, DEPTH, Accumulator)(sums * factors);
  coopMatStoreTensorNV(result, floats0, ALIGNED(at[0]), sliceTensorLayoutNV(output_layout, first_query, ROWS, 0, DEPTH));
  FINISH_TILE
END_KERNEL
