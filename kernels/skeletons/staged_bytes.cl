// A staged vector that is rounded to 8-bit blocks. Each 16 values are a pack of signed bytes and a
// header, which is one word: the top 20 bits of their f32 scale, and then their sum plus 2,048.

#define STAGED_ARRAYS SHARED(quad_uint, staged, STAGED_LENGTH / 16) SHARED(uint, headers, STAGED_LENGTH / 16)

// Every other eight packs are reversed, which spreads the lanes' loads over the banks.
#define STAGED_PACK(k) staged[((k) >> 4) ^ ((k) >> 7 & 1) * 7]
#define STAGED_WORD(k) SHARED_WORD(STAGED_PACK(k), (k) >> 2 & 3)
#define SCALE_IN(header) FLOAT_OF_BITS((header) & 0xfffff000u)
#define SUM_IN(header) (FLOAT_OF_BITS((header) & 0xfffu | 0x4b000000u) - (8388608.0f + 2048.0f))

// Added to a float, this leaves the nearest integer in its low bits.
#define ROUNDING 12582912.0f

// Magnitudes are compared as integers, among which NaN is the greatest. So a block that is not finite
// has a scale that is not. The least scale still has a reciprocal.
#define LEAST_MAGNITUDE BITS_OF_FLOAT(2e-36f)

// Four neighbouring threads have a block.
#define KEEP_RUN(k)                                                                                  \
  {                                                                                                  \
    uint most = LEAST_MAGNITUDE;                                                                     \
    UNROLL for (int e = 0; e < 4; ++e) most = max(most, BITS_OF_FLOAT(run[e]) & 0x7fffffffu);        \
    FOLD_SUBGROUP(4, max, most)                                                                      \
    float scale = SCALE_IN(BITS_OF_FLOAT(FLOAT_OF_BITS(most) * (1.0f / 127.0f)));                    \
    float inverse = 1.0f / scale;                                                                    \
    uint bytes = 0u;                                                                                 \
    UNROLL for (int e = 0; e < 4; ++e) bytes |= (BITS_OF_FLOAT(run[e] * inverse + ROUNDING) & 0xffu) << 8 * e; \
    int sum = BYTE_DOT(bytes, 0x01010101u, 2048 / 4);                                                \
    FOLD_SUBGROUP(4, PLUS, sum)                                                                      \
    if ((k) < count) STAGED_WORD(k) = bytes;                                                         \
    if ((k) < count && lane % 4 == 0) headers[(k) >> 4] = BITS_OF_FLOAT(scale) | CAST(uint, sum);    \
  }
