// What the attention kernels for matrix units share. They work with powers of 2, so their scores are
// LOG2_E times the true ones.

#define A_ALONG_K true  // the queries
#define B_ALONG_K true  // the keys

#define LOG2_E 1.44269504f
#define LN_2 0.693147181f

// What an element of the mask adds to such a score. A finite one stays finite.
#if MASK_IS_F16
#define MASK_TERM(x) ((x) * LOG2_E)
#else
#define MASK_TERM(x) ((x) < -2.0e38f && (x) != HIDDEN ? -2.0e38f * LOG2_E : (x) * LOG2_E)
#endif

// A row of f32 queries is divided by a power of 2 before it is rounded, which brings its `largest`
// magnitude just under 2^15, and its scores are multiplied by that. bf16 has no need to be enlarged.
#define QUERY_EXPONENT(largest) max(CAST(int, BITS_OF_FLOAT(largest) >> 23) - 127 - 14, KEYS_ARE_F16 != 0 ? -64 : 0)
#define TWO_TO(exponent) FLOAT_OF_BITS(CAST(uint, (exponent) + 127) << 23)

// Once the group has stored its tile, applies any `after` to what it stored.
#if HAS_AFTER
#define FINISH_TILE \
  GLOBAL_BARRIER(); \
  FOR_EACH_RESULT(APPLY_AFTER(STORED_RESULT))
#else
#define FINISH_TILE
#endif
