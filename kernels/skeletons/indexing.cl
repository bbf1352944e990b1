// The parameter block as launch.cpp fills it: the skeleton's own values, the task's extents, then
// each operand's offset and strides, in elements from the start of its binding, then two words for
// each constant, then the values of each part.

#define EXTENT(axis) PARAMETER(OWN_PARAMETERS + (axis))
#define OFFSET(slot) PARAMETER(OWN_PARAMETERS + RANK + (slot) * (RANK + 1))
#define STRIDE(slot, axis) PARAMETER(OWN_PARAMETERS + RANK + (slot) * (RANK + 1) + 1 + (axis))
#define CONSTANT_WORD(word) CAST(uint, PARAMETER(OWN_PARAMETERS + RANK + OPERAND_COUNT * (RANK + 1) + (word)))
#define CONSTANT32(number) CONSTANT_WORD(2 * (number))
#define CONSTANT64(number) MAKE_BITS64(CONSTANT_WORD(2 * (number)), CONSTANT_WORD(2 * (number) + 1))
#define PART_PARAMETER(part, index) \
  PARAMETER(OWN_PARAMETERS + RANK + OPERAND_COUNT * (RANK + 1) + 2 * CONSTANT_COUNT + (part) * PART_PARAMETERS + (index))

// Declares `at`, each operand's index of the `position`th element of the first `axes` axes.
#define LOCATE(position, axes)                                       \
  int at[OPERAND_COUNT];                                             \
  {                                                                  \
    UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot) at[slot] = OFFSET(slot); \
    int rest = position;                                             \
    UNROLL for (int axis = (axes) - 1; axis >= 0; --axis) {          \
      int outer = axis == 0 ? 0 : CAST(int, CAST(uint, rest) / CAST(uint, EXTENT(axis))); \
      int index = rest - outer * EXTENT(axis);                       \
      UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot) at[slot] += index * STRIDE(slot, axis); \
      rest = outer;                                                  \
    }                                                                \
  }

#define NO_SHARED_ARRAYS

FUNCTION uint word_of(quad_uint pack, int index) {
  uint even = (index & 2) == 0 ? pack.x : pack.z;
  uint odd = (index & 2) == 0 ? pack.y : pack.w;
  return (index & 1) == 0 ? even : odd;
}

// The word that starts 0 or 1 units of 16 bits into two neighbouring ones.
FUNCTION uint cut_word(uint low, uint high, int skipped_units) {
#if PTX_ARCHITECTURE >= 50
  asm("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(16 * skipped_units));
  return low;
#elif defined(__OPENCL_VERSION__)
  // With a fixed shift of `low`, LLVM would make a funnel shift, which Oclgrind lacks.
  return low >> 16 * skipped_units | (skipped_units == 0 ? 0u : high << 16);
#else
  return skipped_units == 0 ? low : low >> 16 | high << 16;
#endif
}
