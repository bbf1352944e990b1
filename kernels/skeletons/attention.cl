// Attention in f32 on any device. A team of threads takes OWN_ROWS rows, and each thread uses what it
// loads of K and V for all of them. A tile of keys has three phases, with barriers between:
//
// 1. LANES threads share a key, and leave their parts of its products with the queries.
// 2. The tile is cut into STREAMS runs of keys, and each stream has a softmax of its own, so that no
//    maximum is needed across threads. One thread, a keeper, works out a row's weights for a run.
// 3. PACKS threads share a run, and add eight features of its values each to their sums.
//
// The streams are blended at the end. After each phase a thread loads what that needs of the next
// tile, so the first round of the loop only loads.

#define OWN_ROWS ACROSS
#define RUN STAGES
#define PACKS (DEPTH / 8)
#define LANES (2 * PACKS / RUN)
#define TEAMS (ROWS / OWN_ROWS)
#define TEAM_SIZE (GROUP_SIZE / TEAMS)
#define STREAMS (TEAM_SIZE / PACKS)
#define KEEPERS (ROWS * STREAMS)

// The padding in these keeps neighbouring threads in different banks of local memory.
#define PRODUCT(term, keeper) scratch[(term) * (KEEPERS + 1) + (keeper)]
#define SUM(e, thread) scratch[(e) * (GROUP_SIZE + 4) + (thread)]
#define PRODUCTS_SIZE (2 * PACKS * (KEEPERS + 1))
#define SUMS_SIZE (8 * (GROUP_SIZE + 4))

// In phase 1 a thread takes two keys. These are the key and the pack of its `load`th load.
#define KEY_OF_LOAD(load) (((load) % 2 * TEAM_SIZE + member) / LANES)
#define PACK_OF_LOAD(load) ((load) / 2 * LANES + member % LANES)

#define ROW_VALUE(element) SHARED_COMPONENT(row_values[(element) / 4], (element) % 4)
#define WEIGHT(i, keeper) SHARED_COMPONENT(weights[(i) / 4 * KEEPERS + (keeper)], (i) % 4)

FUNCTION float higher(float a, float b) { return b > a ? b : a; }

// A score's weight in a row whose highest is `top`.
FUNCTION float weight_of(float score, float top) { return exp(score - (top == HIDDEN ? 0.0f : top)); }

KERNEL(SHARED(quad_float, row_values, ROWS * DEPTH / 4)  // the queries, and at the end the results
       SHARED(float, scratch, PRODUCTS_SIZE > SUMS_SIZE ? PRODUCTS_SIZE : SUMS_SIZE)
       SHARED(quad_float, weights, KEEPERS * RUN / 4)
       SHARED(float, factors, KEEPERS)
       SHARED(float, levels, KEEPERS))
  LOCATE_GROUP
  int member = LOCAL_ID % TEAM_SIZE;
  int own_row = LOCAL_ID / TEAM_SIZE * OWN_ROWS;
  int stream = member / PACKS;
  quad_uint keys[RUN][2];
  quad_uint values[RUN][2];
  float sums[OWN_ROWS][8];
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    UNROLL for (int e = 0; e < 8; ++e) sums[r][e] = 0.0f;
  }

  bool is_keeper = LOCAL_ID < KEEPERS;
  int kept_row = first_row + LOCAL_ID / STREAMS;
  int kept_run = LOCAL_ID % STREAMS * RUN;
  int last_key = LAST_KEY_OF(REAL_ROW(kept_row));
  float highest = HIDDEN;
  float total = 0.0f;
#if IS_MASKED
  int mask_at = at[4] + ROW_OFFSET(4, REAL_ROW(kept_row));
  uint mask[RUN];
#endif

  for (int first_key = stripe * COLUMNS - KEY_STEP; first_key < key_end; first_key += KEY_STEP) {
    bool has_tile = first_key >= 0;
    int next_key = first_key + KEY_STEP;
    if (has_tile) {
      float products[OWN_ROWS][2];
      UNROLL for (int r = 0; r < OWN_ROWS; ++r) products[r][0] = products[r][1] = 0.0f;
      UNROLL for (int load = 0; load < RUN; load += 2) {
        if (KEY_FEATURES == DEPTH || 8 * PACK_OF_LOAD(load) < KEY_FEATURES) {
          float x[2][8];
          UNROLL for (int e = 0; e < 16; ++e) x[e / 8][e % 8] = UNPACK_KEYS(keys[load + e / 8], e % 8);
          UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
            UNROLL for (int e = 0; e < 8; e += 4) {
              quad_float query = row_values[((own_row + r) * PACKS + PACK_OF_LOAD(load)) * 2 + e / 4];
              UNROLL for (int key = 0; key < 2; ++key) {
                ADD_PRODUCT(products[r][key], query.x, x[key][e])
                ADD_PRODUCT(products[r][key], query.y, x[key][e + 1])
                ADD_PRODUCT(products[r][key], query.z, x[key][e + 2])
                ADD_PRODUCT(products[r][key], query.w, x[key][e + 3])
              }
            }
          }
        }
      }
      UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
        UNROLL for (int key = 0; key < 2; ++key) {
          int term = key * TEAM_SIZE + member;
          PRODUCT(term % (2 * PACKS), (own_row + r) * STREAMS + term / (2 * PACKS)) = products[r][key];
        }
      }
    }
#undef MATRIX
#define MATRIX 2
    if (next_key < key_end) {
      UNROLL for (int load = 0; load < RUN; ++load) {
        int start = at[2] + min(next_key + KEY_OF_LOAD(load), key_end - 1) * STRIDE(2, KEYS);
        FETCH_KEYS(keys[load], start, min(PACK_OF_LOAD(load), KEY_FEATURES / 8 - 1))
      }
    }
    if (!has_tile) {
      for (int element = LOCAL_ID; element < ROWS * DEPTH; element += GROUP_SIZE) {
        int row = REAL_ROW(first_row + element / DEPTH);
        int feature = min(element % DEPTH, KEY_FEATURES - 1);
        ROW_VALUE(element) = LOAD_QUERY(PLACE_OF(1));
      }
    }
    BARRIER();

    if (has_tile && is_keeper) {
      float scores[RUN];
      float top = highest;
      UNROLL for (int i = 0; i < RUN; ++i) {
        float score = PRODUCT(i * LANES, LOCAL_ID);
        UNROLL for (int lane = 1; lane < LANES; ++lane) score += PRODUCT(i * LANES + lane, LOCAL_ID);
        score *= SCALE;
#ifdef CAP
        score = CAP * TANH(score / CAP);
#endif
#if IS_MASKED
        score = MASKED(score, mask[i]);
#endif
        scores[i] = first_key + kept_run + i > last_key ? HIDDEN : score;
        top = higher(top, scores[i]);
      }
      float decay = weight_of(highest, top);
      factors[LOCAL_ID] = decay;
      total *= decay;
      highest = top;
      UNROLL for (int i = 0; i < RUN; ++i) {
        float weight = weight_of(scores[i], top) * HEADROOM;
        WEIGHT(i, LOCAL_ID) = weight;
        total += weight;
      }
    }
#if IS_MASKED
    if (next_key < key_end && is_keeper) {
      UNROLL for (int i = 0; i < RUN; ++i) {
        mask[i] = LOAD_MASK(mask_at + min(next_key + kept_run + i, key_end - 1) * STRIDE(4, KEYS));
      }
    }
#endif
    BARRIER();

    if (has_tile) {
      UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
        float decay = factors[(own_row + r) * STREAMS + stream];
        UNROLL for (int e = 0; e < 8; ++e) sums[r][e] *= decay;
      }
      UNROLL for (int i = 0; i < RUN; i += 4) {
        float x[4][8];
        UNROLL for (int key = 0; key < 4; ++key) {
          // Past the end a thread holds the last value again, and 0 times that may not be 0.
          if (first_key + stream * RUN + i + key >= key_end) {
            values[i + key][0] = values[i + key][1] = MAKE_QUAD(quad_uint, 0u, 0u, 0u, 0u);
          }
          UNROLL for (int e = 0; e < 8; ++e) x[key][e] = UNPACK_VALUES(values[i + key], e);
        }
        UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
          quad_float four = weights[i / 4 * KEEPERS + (own_row + r) * STREAMS + stream];
          UNROLL for (int e = 0; e < 8; ++e) {
            ADD_PRODUCT(sums[r][e], four.x, x[0][e])
            ADD_PRODUCT(sums[r][e], four.y, x[1][e])
            ADD_PRODUCT(sums[r][e], four.z, x[2][e])
            ADD_PRODUCT(sums[r][e], four.w, x[3][e])
          }
        }
      }
    }
#undef MATRIX
#define MATRIX 3
    if (next_key < key_end) {
      UNROLL for (int i = 0; i < RUN; ++i) {
        int start = at[3] + min(next_key + stream * RUN + i, key_end - 1) * STRIDE(3, KEYS);
        FETCH_VALUES(values[i], start, min(member % PACKS, VALUE_FEATURES / 8 - 1))
      }
    }
  }

  // Each stream counts by how its highest score compares with the row's.
  if (is_keeper) levels[LOCAL_ID] = highest;
  BARRIER();
  if (is_keeper) {
    float top = HIDDEN;
    UNROLL for (int other = 0; other < STREAMS; ++other) top = higher(top, levels[LOCAL_ID / STREAMS * STREAMS + other]);
    float factor = weight_of(highest, top);
    factors[LOCAL_ID] = factor;
    WEIGHT(0, LOCAL_ID) = factor * total;
#if IS_STRIPED
    if (kept_run == 0 && kept_row < row_end) STORE_RESULT(at[0] + ROW_OFFSET(0, kept_row) + LEVEL_FEATURE, LEVEL_OF(top, HEADROOM));
#endif
  }
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    UNROLL for (int e = 0; e < 8; ++e) SUM(e, LOCAL_ID) = sums[r][e];
    BARRIER();
    for (int feature = member; feature < VALUE_FEATURES; feature += TEAM_SIZE) {
      float sum = 0.0f;
      float divisor = 0.0f;
      UNROLL for (int other = 0; other < STREAMS; ++other) {
        int keeper = (own_row + r) * STREAMS + other;
        ADD_PRODUCT(sum, factors[keeper], SUM(feature % 8, LOCAL_ID - member + other * PACKS + feature / 8))
        divisor += WEIGHT(0, keeper);
      }
#if IS_STRIPED
      int row = first_row + own_row + r;
      if (feature == 0 && row < row_end) STORE_RESULT(at[0] + ROW_OFFSET(0, row) + TOTAL_FEATURE, divisor);
#else
      sum = divisor == 0.0f ? 0.0f : sum / divisor;
#endif
      ROW_VALUE((own_row + r) * DEPTH + feature) = sum;
    }
    BARRIER();
  }
  FOR_EACH_RESULT(STORE_RESULT(PLACE_OF(0), ROW_VALUE(element)); APPLY_AFTER(STORED_RESULT))
END_KERNEL
