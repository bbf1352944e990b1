// What ops.def calls, for T = float and T = double. Written in the kernel dialect
// (docs/kernels.md); integer_functions.inc has the same names for integers.

FUNCTION bool FN(is_nan)(T a) { return isnan(a); }
FUNCTION bool FN(is_finite)(T a) { return !isnan(a) && !isinf(a); }
FUNCTION T FN(abs)(T a) { return fabs(a); }
FUNCTION T FN(floor)(T a) { return floor(a); }
FUNCTION T FN(ceil)(T a) { return ceil(a); }
FUNCTION T FN(round)(T a) { return rint(a); }
FUNCTION T FN(minimum)(T a, T b) { return isnan(a) ? a : isnan(b) || b < a ? b : a; }
FUNCTION T FN(maximum)(T a, T b) { return isnan(a) ? a : isnan(b) || b > a ? b : a; }

// Whether fmod's result lies on the other side of zero from the divisor.
FUNCTION bool FN(crosses_zero)(T rest, T b) {
  return (rest < ZERO && b > ZERO) || (rest > ZERO && b < ZERO);
}

// It has the divisor's sign, even when it is zero.
FUNCTION T FN(remainder)(T a, T b) {
  T rest = fmod(a, b);
  return copysign(FN(crosses_zero)(rest, b) ? rest + b : rest, b);
}

// Agrees with remainder, which floor(a / b) would not when the quotient rounds up to an integer.
// It has the sign of a / b, even when it is zero. With an infinity it is a / b, as the Array API
// prefers.
FUNCTION T FN(floor_divide)(T a, T b) {
  T rest = fmod(a, b);
  if (b == ZERO || isinf(a) || isinf(b)) return a / b;
  T quotient = rint((a - rest) / b) - TRUTH(FN(crosses_zero)(rest, b));
  return copysign(quotient, copysign(ONE, a) * copysign(ONE, b));
}

// The next number from zero, or towards it.
#if T_WIDTH == 32
FUNCTION T FN(neighbour)(T a, bool is_outward) { return FLOAT_OF_BITS(BITS_OF_FLOAT(a) + (is_outward ? 1u : 0xffffffffu)); }
#else
FUNCTION T FN(neighbour)(T a, bool is_outward) { return DOUBLE_OF_BITS(NEXT_BITS64(BITS_OF_DOUBLE(a), is_outward)); }
#endif
FUNCTION T FN(nextafter)(T a, T b) {
  if (isnan(a)) return a;
  if (isnan(b) || a == b) return b;
  return a == ZERO ? copysign(FN(neighbour)(ZERO, true), b) : FN(neighbour)(a, (a < b) == (a > ZERO));
}

#if HAS_TRANSCENDENTALS
FUNCTION T FN(pow)(T a, T b) { return pow(a, b); }
FUNCTION T FN(sigmoid)(T a) { return ONE / (ONE + exp(-a)); }

// PoCL's never quite reaches 1.
FUNCTION T FN(tanh)(T a) {
  return !isnan(a) && fabs(a) > CAST(T, 20) ? (a > ZERO ? ONE : -ONE) : tanh(a);
}

FUNCTION T FN(gelu)(T a) {
  return CAST(T, 0.5) * a * (ONE + erf(a * CAST(T, 0.70710678118654752)));
}

// (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel for negative u.
FUNCTION T FN(gelu_tanh)(T a) {
  return a * FN(sigmoid)(CAST(T, 1.5957691216057307) * (a + CAST(T, 0.044715) * a * a * a));
}
#endif
