// What coded_blocks.inc needs to look levels up.

// The codebooks follow the task's stored operands. Constant memory would serve a subgroup's different
// indices one at a time.
#define CODEBOOK_WORD(book, index) LOAD32(CODEBOOKS, book##_start + (index))

#if PTX_ARCHITECTURE >= 50
// Each of the four low nibbles of `choices` is the number of a byte among the eight.
FUNCTION uint chosen_bytes(uint low, uint high, uint choices) {
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(choices));
  return low;
}

#define HAS_BYTES_BY_NIBBLES
FUNCTION uint bytes_by_nibbles(uint nibbles, uint a, uint b, uint c, uint d) {
  uint packed = chosen_bytes(nibbles | nibbles >> 4, 0u, 0x4420u);
  return chosen_bytes(chosen_bytes(a, b, packed & 0x7777u), chosen_bytes(c, d, packed & 0x7777u),
                      packed >> 1 & 0x4444u | 0x3210u);
}
#endif
