// What ops.def calls, for T = int and T = int64_t. Written in the kernel dialect (docs/kernels.md);
// float_functions.inc has the same names for floats.

FUNCTION bool FN(is_nan)(T a) { UNUSED(a); return false; }
FUNCTION bool FN(is_finite)(T a) { UNUSED(a); return true; }
FUNCTION T FN(abs)(T a) { return a < ZERO ? -a : a; }
FUNCTION T FN(floor)(T a) { return a; }
FUNCTION T FN(ceil)(T a) { return a; }
FUNCTION T FN(round)(T a) { return a; }
FUNCTION T FN(minimum)(T a, T b) { return b < a ? b : a; }
FUNCTION T FN(maximum)(T a, T b) { return b > a ? b : a; }

// Processors trap on a divisor of 0, and on the least integer over -1. A compiler may divide before
// it branches, so neither reaches the division. GLSL's % is undefined for negative operands.
FUNCTION T FN(floor_divide)(T a, T b) {
  bool traps = b == ZERO || b == -ONE;
  T quotient = a / (traps ? ONE : b);
  if (traps) return quotient * b;
  return quotient - TRUTH(quotient * b != a && (a < ZERO) != (b < ZERO));
}

FUNCTION T FN(remainder)(T a, T b) {
  return b == ZERO ? ZERO : a - FN(floor_divide)(a, b) * b;
}

// A negative exponent gives the true power, truncated.
FUNCTION T FN(pow)(T a, T b) {
  if (b < ZERO) return a == -ONE && (b & ONE) != ZERO ? -ONE : TRUTH(a == ONE || a == -ONE);
  T power = ONE;
  for (; b != ZERO; b >>= 1) {
    if ((b & ONE) != ZERO) power *= a;
    a *= a;
  }
  return power;
}
