// Eight neighbouring values of the operand MATRIX. A FETCH puts the `pack`th eight of the row at `start`
// into `held`, which is two quad_uint, and the matching UNPACK gives value `e` of them. Being apart,
// they let a kernel work while its loads are in flight.

#define FETCH_f16(held, start, pack) held[0] = LOAD128(MATRIX, ((start) >> 3) + (pack));
#define UNPACK_f16(held, e) decode_f16_of_pair(word_of(held[0], (e) / 2), (e) % 2)

#define FETCH_bf16 FETCH_f16
#define UNPACK_bf16(held, e) FLOAT_OF_BITS(word_of(held[0], (e) / 2) << 16 * (1 - (e) % 2) & 0xffff0000u)

#define FETCH_f32(held, start, pack)                              \
  {                                                               \
    held[0] = LOAD128(MATRIX, ((start) >> 2) + 2 * (pack));       \
    held[1] = LOAD128(MATRIX, ((start) >> 2) + 2 * (pack) + 1);   \
  }
#define UNPACK_f32(held, e) FLOAT_OF_BITS(word_of(held[(e) / 4], (e) % 4))

#define WORDS 2

// A block of `format` has `length` values in so many 16-bit `units`.
#define FETCH_BLOCKS(format, length, units, held, start, pack)                                          \
  {                                                                                                     \
    int first_value = 8 * (pack) % (length);                                                            \
    int block_at = (start) + 8 * (pack) / (length) * (units);                                           \
    int high = first_value / format##_apart % 2;                                                        \
    int j = first_value / (2 * format##_apart) * format##_apart + first_value % format##_apart;         \
    held[0] = MAKE_QUAD(quad_uint, format##_codes(block_at, j, 0, high), format##_codes(block_at, j, 1, high), \
                        BITS_OF_FLOAT(format##_scale(block_at, j, high)),                               \
                        BITS_OF_FLOAT(format##_bias(block_at, j, high)));                               \
  }
#define UNPACK_BLOCKS(format, held, e) \
  value_of(word_of(held[0], (e) / 4), (e) % 4, format##_zero, FLOAT_OF_BITS(held[0].z), FLOAT_OF_BITS(held[0].w))
