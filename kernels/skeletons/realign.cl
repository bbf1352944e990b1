// Copies rows of 16-bit elements, wherever they start. A thread stores one aligned pack of eight,
// cut from the two packs of the source that it straddles.

#define LINE_COUNT PARAMETER(0)
#define PACKS_PER_LINE PARAMETER(1)

KERNEL(NO_SHARED_ARRAYS)
  int thread = GROUP_ID * GROUP_SIZE + LOCAL_ID;
  int line = CAST(int, CAST(uint, thread) / CAST(uint, PACKS_PER_LINE));
  int count = line < LINE_COUNT ? EXTENT(RANK - 1) : 0;
  LOCATE(min(line, LINE_COUNT - 1), RANK - 1)
  int first = (thread - line * PACKS_PER_LINE) * 8 - (at[0] & 7);
  if (first >= 0 && first + 8 <= count) {
    int from = at[1] + first;
    quad_uint a = LOAD128(1, from >> 3);
    quad_uint b = LOAD128(1, (from + 7) >> 3);
    if ((from & 4) != 0) {
      a = MAKE_QUAD(quad_uint, a.z, a.w, b.x, b.y);
      b = MAKE_QUAD(quad_uint, b.z, b.w, 0u, 0u);
    }
    if ((from & 2) != 0) {
      a = MAKE_QUAD(quad_uint, a.y, a.z, a.w, b.x);
      b.x = b.y;
    }
    int odd = from & 1;
    a = MAKE_QUAD(quad_uint, cut_word(a.x, a.y, odd), cut_word(a.y, a.z, odd), cut_word(a.z, a.w, odd),
                  cut_word(a.w, b.x, odd));
    STORE128(0, (at[0] + first) >> 3, a);
  } else {
    for (int e = max(first, 0); e < min(first + 8, count); ++e) {
      STORE16(0, at[0] + e, LOAD16(1, at[1] + e));
    }
  }
END_KERNEL
