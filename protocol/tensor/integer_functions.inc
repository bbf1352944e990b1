// What ops.def calls, for an integer T, which has T_WIDTH bits and T_IS_SIGNED or not. Written in the kernel
// dialect (docs/kernels.md); float_functions.inc has the same names for floats.

FUNCTION bool FN(is_nan)(T a) { UNUSED(a); return false; }
FUNCTION bool FN(is_finite)(T a) { UNUSED(a); return true; }
#if T_IS_SIGNED
FUNCTION bool FN(is_negative)(T a) { return a < ZERO; }
#else
FUNCTION bool FN(is_negative)(T a) { UNUSED(a); return false; }
#endif
FUNCTION bool FN(is_minus_one)(T a) { return FN(is_negative)(a) && a + ONE == ZERO; }
FUNCTION T FN(abs)(T a) { return FN(is_negative)(a) ? -a : a; }
FUNCTION T FN(floor)(T a) { return a; }
FUNCTION T FN(ceil)(T a) { return a; }
FUNCTION T FN(round)(T a) { return a; }
FUNCTION T FN(minimum)(T a, T b) { return b < a ? b : a; }
FUNCTION T FN(maximum)(T a, T b) { return b > a ? b : a; }

// Processors trap on a divisor of 0, and on the least integer over -1. A compiler may divide before
// it branches, so neither reaches the division. GLSL's % is undefined for negative operands.
FUNCTION T FN(floor_divide)(T a, T b) {
  bool traps = b == ZERO || FN(is_minus_one)(b);
  T quotient = a / (traps ? ONE : b);
  if (traps) return quotient * b;
  return quotient - TRUTH(quotient * b != a && FN(is_negative)(a) != FN(is_negative)(b));
}

FUNCTION T FN(remainder)(T a, T b) {
  return b == ZERO ? ZERO : a - FN(floor_divide)(a, b) * b;
}

// A negative exponent gives the true power, truncated.
FUNCTION T FN(pow)(T a, T b) {
  if (FN(is_negative)(b)) return FN(is_minus_one)(a) && (b & ONE) != ZERO ? a : TRUTH(a == ONE || FN(is_minus_one)(a));
  T power = ONE;
  for (; b != ZERO; b >>= 1) {
    if ((b & ONE) != ZERO) power *= a;
    a *= a;
  }
  return power;
}

// A count that is negative, or as great as the width, shifts every bit out, as in NumPy.
FUNCTION bool FN(shifts_all)(T count) { return (count & ~CAST(T, T_WIDTH - 1)) != ZERO; }
FUNCTION T FN(shift_left)(T a, T b) { return FN(shifts_all)(b) ? ZERO : a << CAST(int, b); }
FUNCTION T FN(shift_right)(T a, T b) { return FN(shifts_all)(b) ? -TRUTH(FN(is_negative)(a)) : a >> CAST(int, b); }
