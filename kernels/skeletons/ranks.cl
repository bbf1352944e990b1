// What the kernels of a Rank share. They apply `after` at a `place` of the results, for the value at
// `source` in operand 1.

#define KEEP PARAMETER(4)
#define VALUE_AT(index) LOAD_VALUE(INDEX_AT(1, index))
#define PLACE_OF(slot) INDEX_AT(slot, place)

#if HAS_POSITIONS
#define POSITION LOAD32(2, INDEX_AT(2, source))
#else
#define POSITION CAST(uint, FIRST_INDEX + source)
#endif

// False for values that tie.
FUNCTION bool is_ahead(T a, T b) {
#if HAS_NAN
  bool a_is_nan = isnan(a);
  bool b_is_nan = isnan(b);
  if (a_is_nan || b_is_nan) return NAN_IS_FIRST != 0 ? !b_is_nan : !a_is_nan;
#endif
  return DESCENDS != 0 ? a > b : a < b;
}
