// What blocks.inc needs to read operand 1, whose format is FORMAT.

#define UNIT(at, i) LOAD16(1, (at) + (i))
#define WORD(at, i) (UNIT(at, i) | UNIT(at, (i) + 1) << 16)
#define ALIGNED_WORD(at, i) LOAD_WORD(1, ((at) >> 1) + ((i) >> 1))
#define PACKED_WORD(at, i) word_of(LOAD128(1, ((at) >> 3) + ((i) >> 3)), (i) >> 1 & 3)

FUNCTION uint word_of(quad_uint pack, int index) {
  uint even = (index & 2) == 0 ? pack.x : pack.z;
  uint odd = (index & 2) == 0 ? pack.y : pack.w;
  return (index & 1) == 0 ? even : odd;
}

#ifndef DECODE_HIGH_F16
#define DECODE_HIGH_F16(bits) decode_f16((bits) >> 16)
#endif

// Code `e` of four, over CODE_FACTOR. A GPU is slow to convert integers, and quick to convert an
// f16, so each byte is taken for a subnormal one.
#define CODE_FACTOR 16777216.0f
FUNCTION float tiny_code(uint codes, int e) {
  uint pair = (e % 2 == 0 ? codes : codes >> 8) & 0x00ff00ffu;
  return e < 2 ? decode_f16(pair) : DECODE_HIGH_F16(pair);
}
