// How each dtype is stored, rounded and converted, for the host and every device alike. Written in
// the kernel dialect (docs/kernels.md); scalar.hpp is the host's prelude.
//
// For a dtype D:  decode_D(bits) gives its value,  encode_D(value) its bits,  round_D(value) the
// value that survives storing, and  D_from_float, _double, _int and so on, for each type that arithmetic is done
// in,  convert to it. HAS_UNSIGNED is for u32 and u64, since narrower ones are computed as int.

// For code that is written in terms of a type T.
#define ZERO CAST(T, 0)
#define ONE CAST(T, 1)
#define TRUTH(condition) ((condition) ? ONE : ZERO)

// Divides by 2^count, to the nearest, ties to even.
FUNCTION uint shift_to_nearest(uint value, uint count) {
  return (value + (1u << (count - 1u)) - 1u + ((value >> count) & 1u)) >> count;
}

FUNCTION float decode_f16(uint bits) {
#ifdef NATIVE_DECODE_F16
  return NATIVE_DECODE_F16(bits);
#else
  uint magnitude = bits & 0x7fffu;
  uint subnormal = BITS_OF_FLOAT(CAST(float, CAST(int, magnitude)) / 16777216.0f);
  uint normal = (magnitude << 13) + (magnitude >= 0x7c00u ? 0x70000000u : 0x38000000u);
  return FLOAT_OF_BITS((magnitude < 0x400u ? subnormal : normal) | ((bits & 0x8000u) << 16));
#endif
}

FUNCTION uint encode_f16(float value) {
#ifdef NATIVE_ENCODE_F16
  return NATIVE_ENCODE_F16(value);
#else
  uint sign_bit = (BITS_OF_FLOAT(value) >> 16) & 0x8000u;
  uint magnitude = BITS_OF_FLOAT(value) & 0x7fffffffu;
  // It has no branch, which would cost a GPU more than all the arithmetic.
  uint exponent = magnitude >> 23;
  uint significand = exponent >= 113u ? magnitude - 0x38000000u : (magnitude & 0x7fffffu) | 0x800000u;
  uint dropped = exponent >= 113u ? 13u : exponent <= 101u ? 25u : 126u - exponent;
  uint rounded = shift_to_nearest(significand, dropped);
  return sign_bit | (rounded < 0x7c00u ? rounded : 0x7c00u) | (magnitude > 0x7f800000u ? 0x200u : 0u);
#endif
}

// For a value that needs no rounding.
#ifndef encode_exact_f16
#define encode_exact_f16 encode_f16
#endif

FUNCTION float decode_bf16(uint bits) {
  return FLOAT_OF_BITS(bits << 16);
}

FUNCTION uint encode_bf16(float value) {
#ifdef NATIVE_ENCODE_BF16
  return NATIVE_ENCODE_BF16(value);
#else
  uint bits = BITS_OF_FLOAT(value);
  return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fc0u : shift_to_nearest(bits, 16u);
#endif
}

#define decode_f32(bits) FLOAT_OF_BITS(bits)
#define encode_f32(value) BITS_OF_FLOAT(value)
#define decode_f64(bits) DOUBLE_OF_BITS(bits)
#define encode_f64(value) BITS_OF_DOUBLE(value)
#define decode_i32(bits) CAST(int, bits)
#define encode_i32(value) CAST(uint, value)
#define decode_i64(bits) INT64_OF_BITS(bits)
#define encode_i64(value) BITS_OF_INT64(value)
#define decode_i8(bits) (CAST(int, (bits) ^ 0x80u) - 128)
#define encode_i8(value) (CAST(uint, value) & 0xffu)
#define decode_u8(bits) CAST(int, bits)
#define encode_u8(value) (CAST(uint, value) & 0xffu)
#define decode_i16(bits) (CAST(int, (bits) ^ 0x8000u) - 32768)
#define encode_i16(value) (CAST(uint, value) & 0xffffu)
#define decode_u16(bits) CAST(int, bits)
#define encode_u16(value) (CAST(uint, value) & 0xffffu)
#define decode_u32(bits) CAST(uint, bits)
#define encode_u32(value) (value)
#define decode_u64(bits) CAST(uint64_t, INT64_OF_BITS(bits))
#define encode_u64(value) BITS_OF_INT64(CAST(int64_t, value))
#define decode_bool(bits) ((bits) != 0u ? 1 : 0)
#define encode_bool(value) ((value) != 0 ? 1u : 0u)

#define round_f32(value) (value)
#define round_f16(value) decode_f16(encode_f16(value))
#define round_bf16(value) decode_bf16(encode_bf16(value))
#define round_f64(value) (value)
#define round_i32(value) (value)
#define round_i64(value) (value)
#define round_i8(value) decode_i8(encode_i8(value))
#define round_u8(value) decode_u8(encode_u8(value))
#define round_i16(value) decode_i16(encode_i16(value))
#define round_u16(value) decode_u16(encode_u16(value))
#define round_u32(value) (value)
#define round_u64(value) (value)
#define round_bool(value) decode_bool(encode_bool(value))

// Floats truncate and saturate, and NaN gives 0. Integers wrap.
#define DEFINE_SATURATING(name, To, From, largest)          \
  FUNCTION To name(From x) {                                \
    From limit = CAST(From, (largest) / 2 + 1) * CAST(From, 2); \
    if (isnan(x)) return CAST(To, 0);                       \
    if (x >= limit) return largest;                         \
    return x <= -limit ? -(largest) - 1 : CAST(To, x);      \
  }
#define DEFINE_SATURATING_UNSIGNED(name, To, From, half_range)  \
  FUNCTION To name(From x) {                                    \
    if (isnan(x) || x <= CAST(From, 0)) return CAST(To, 0);     \
    return x >= CAST(From, half_range) * CAST(From, 2) ? ~CAST(To, 0) : CAST(To, x); \
  }
#define DEFINE_PLAIN(name, To, From) \
  FUNCTION To name(From x) { return CAST(To, x); }

// Keeps 24 bits and marks any that it drops in the last, so that rounding the result to a 16-bit
// type gives what rounding once would.
#define DEFINE_STICKY(name, From)                                                   \
  FUNCTION float name(From x) {                                                     \
    From dropped = CAST(From, 0);                                                   \
    for (From high = x >> 24; high != CAST(From, 0) && ~high != CAST(From, 0); high >>= 1) \
      dropped += dropped + CAST(From, 1);                                           \
    return CAST(float, (x & dropped) != CAST(From, 0) ? (x & ~dropped) | (dropped + CAST(From, 1)) : x); \
  }

// The narrow types, by way of f32 or i32.
#define DEFINE_NARROW(From, to_float)                                       \
  FUNCTION float f16_from_##From(From x) { return round_f16(to_float(x)); }   \
  FUNCTION float bf16_from_##From(From x) { return round_bf16(to_float(x)); } \
  FUNCTION int i8_from_##From(From x) { return round_i8(i32_from_##From(x)); } \
  FUNCTION int u8_from_##From(From x) { return round_u8(i32_from_##From(x)); } \
  FUNCTION int i16_from_##From(From x) { return round_i16(i32_from_##From(x)); } \
  FUNCTION int u16_from_##From(From x) { return round_u16(i32_from_##From(x)); } \
  FUNCTION int bool_from_##From(From x) { return x == CAST(From, 0) ? 0 : 1; }

DEFINE_PLAIN(f32_from_float, float, float)
DEFINE_SATURATING(i32_from_float, int, float, 0x7fffffff)
DEFINE_NARROW(float, f32_from_float)

DEFINE_PLAIN(f32_from_int, float, int)
DEFINE_PLAIN(i32_from_int, int, int)
DEFINE_STICKY(sticky_from_int, int)
DEFINE_NARROW(int, sticky_from_int)

#if HAS_F64
// As DEFINE_STICKY.
FUNCTION float sticky_from_double(double x) {
  float nearest = CAST(float, x);
  double back = CAST(double, nearest);
  if (isnan(x) || back == x) return nearest;
  uint overshoot = (x > CAST(double, 0) ? back > x : back < x) ? 1u : 0u;
  return FLOAT_OF_BITS((BITS_OF_FLOAT(nearest) - overshoot) | 1u);
}

DEFINE_PLAIN(f64_from_float, double, float)
DEFINE_PLAIN(f64_from_double, double, double)
DEFINE_PLAIN(f64_from_int, double, int)
DEFINE_PLAIN(f32_from_double, float, double)
DEFINE_SATURATING(i32_from_double, int, double, 0x7fffffff)
DEFINE_NARROW(double, sticky_from_double)
#endif

#if HAS_I64
#define LARGEST_INT64 ((CAST(int64_t, 0x7fffffff) << 32) | CAST(int64_t, 0xffffffffu))
DEFINE_SATURATING(i64_from_float, int64_t, float, LARGEST_INT64)
#ifdef VULKAN
// After a plain conversion, lavapipe 22.3 gets comparisons with constants wrong.
FUNCTION int64_t i64_from_int(int x) { return INT64_OF_BITS(MAKE_BITS64(x, x >> 31)); }
#else
DEFINE_PLAIN(i64_from_int, int64_t, int)
#endif
DEFINE_PLAIN(i64_from_int64_t, int64_t, int64_t)
DEFINE_PLAIN(f32_from_int64_t, float, int64_t)
DEFINE_PLAIN(i32_from_int64_t, int, int64_t)
DEFINE_STICKY(sticky_from_int64_t, int64_t)
DEFINE_NARROW(int64_t, sticky_from_int64_t)
#endif

#if HAS_F64 && HAS_I64
DEFINE_SATURATING(i64_from_double, int64_t, double, LARGEST_INT64)
DEFINE_PLAIN(f64_from_int64_t, double, int64_t)
#endif

#if HAS_UNSIGNED
#define DEFINE_FROM_UNSIGNED(From)          \
  DEFINE_PLAIN(f32_from_##From, float, From) \
  DEFINE_PLAIN(i32_from_##From, int, From)   \
  DEFINE_PLAIN(u32_from_##From, uint, From)  \
  DEFINE_STICKY(sticky_from_##From, From)    \
  DEFINE_NARROW(From, sticky_from_##From)

DEFINE_FROM_UNSIGNED(uint)
DEFINE_SATURATING_UNSIGNED(u32_from_float, uint, float, 2147483648.0f)
DEFINE_PLAIN(u32_from_int, uint, int)
#if HAS_F64
DEFINE_SATURATING_UNSIGNED(u32_from_double, uint, double, 2147483648.0f)
DEFINE_PLAIN(f64_from_uint, double, uint)
#endif
#if HAS_I64
DEFINE_FROM_UNSIGNED(uint64_t)
DEFINE_SATURATING_UNSIGNED(u64_from_float, uint64_t, float, 9223372036854775808.0f)
FUNCTION uint64_t u64_from_int(int x) { return CAST(uint64_t, i64_from_int(x)); }
DEFINE_PLAIN(u64_from_uint, uint64_t, uint)
DEFINE_PLAIN(u64_from_int64_t, uint64_t, int64_t)
DEFINE_PLAIN(u64_from_uint64_t, uint64_t, uint64_t)
DEFINE_PLAIN(u32_from_int64_t, uint, int64_t)
DEFINE_PLAIN(i64_from_uint, int64_t, uint)
DEFINE_PLAIN(i64_from_uint64_t, int64_t, uint64_t)
#endif
#if HAS_F64 && HAS_I64
DEFINE_SATURATING_UNSIGNED(u64_from_double, uint64_t, double, 9223372036854775808.0f)
DEFINE_PLAIN(f64_from_uint64_t, double, uint64_t)
#endif
#endif
