// What blocks.inc needs to read operand 1, whose format is FORMAT.

#define UNIT(at) LOAD16(1, at)
#define WORD(at) (UNIT(at) | UNIT((at) + 1) << 16)
#define ALIGNED_WORD(at) LOAD_WORD(1, (at) >> 1)

// Code `e` of four, less the format's zero. A GPU is slow to convert integers, so the byte is set
// into the fraction of a float in which it has the weight 1.
FUNCTION float centred_code(uint codes, int e) {
  uint pair = e < 2 ? codes : codes >> 16;
  PRECISE float value = e % 2 == 0
      ? FLOAT_OF_BITS((pair & 0xffu) | 0x4b000000u) - CAST(float, 8388608 + FORMAT(zero))
      : FLOAT_OF_BITS((pair & 0xff00u) | 0x47000000u) - CAST(float, 32768 + FORMAT(zero));
  return value;
}
