// C's math functions in GLSL, which lacks some, and lets others be inexact or undefined at the
// edges: its sin may be wrong in the fourth digit. Transcendentals exist only for float.

#define FLOAT_NAN uintBitsToFloat(0x7fc00000u)
#define FLOAT_INFINITY uintBitsToFloat(0x7f800000u)
#define fabs(x) abs(x)

// By the bits, since a driver need not keep a zero's sign through arithmetic.
float copysign(float x, float y) {
  return uintBitsToFloat((floatBitsToUint(x) & 0x7fffffffu) | (floatBitsToUint(y) & 0x80000000u));
}
#if HAS_F64
double copysign(double x, double y) {
  uvec2 bits = unpackDouble2x32(x);
  bits.y = (bits.y & 0x7fffffffu) | (unpackDouble2x32(y).y & 0x80000000u);
  return packDouble2x32(bits);
}
#endif

// fmod is long division, in which every step is exact.
#define DEFINE_ALGEBRAIC(Real)                                            \
  Real c_sqrt(Real x) { return x < Real(0) ? Real(FLOAT_NAN) : x == Real(0) || isinf(x) ? x : sqrt(x); } \
  Real fmod(Real a, Real b) {                                                   \
    if (isnan(a) || isnan(b) || isinf(a) || b == Real(0)) return Real(FLOAT_NAN); \
    precise Real rest = abs(a);                                           \
    precise Real step = abs(b);                                           \
    int doublings = 0;                                                 \
    for (; step <= rest * Real(0.5); ++doublings) step *= Real(2);           \
    for (; doublings >= 0; --doublings) {                              \
      if (rest >= step) rest -= step;                                  \
      step *= Real(0.5);                                                  \
    }                                                                  \
    return a < Real(0) ? -rest : rest;                                    \
  }
DEFINE_ALGEBRAIC(float)
float rint(float x) { return roundEven(x); }
#if HAS_F64
DEFINE_ALGEBRAIC(double)

// llvmpipe's roundEven takes the double 1.5 to 1.
double rint(double x) {
  precise double below = floor(abs(x));
  precise double excess = abs(x) - below;
  bool odd = floor(below * 0.5LF) != below * 0.5LF;
  double magnitude = excess > 0.5LF || (excess == 0.5LF && odd) ? below + 1.0LF : below;
  return isnan(x) || x == 0.0LF ? x : x < 0.0LF ? -magnitude : magnitude;
}
#endif

float power_of_two(int exponent) { return uintBitsToFloat(uint(exponent + 127) << 23); }

float c_exp(float x) {
  if (isnan(x)) return x;
  float bounded = clamp(x, -104.0, 89.0);
  float twos = roundEven(bounded * 1.44269504);
  precise float rest = bounded - twos * 0.693359375 + twos * 2.12194440e-4;  // ln 2 in two parts
  precise float scaled = exp(rest) * power_of_two(int(twos) / 2) * power_of_two(int(twos) - int(twos) / 2);
  return scaled;
}

float expm1(float x) {
  if (isnan(x) || abs(x) >= 0.5) return c_exp(x) - 1.0;
  float series = 1.0;
  UNROLL for (int n = 9; n >= 2; --n) series = 1.0 + series * x * (1.0 / float(n));
  return x * series;
}

// log(1 + x) as 2 atanh(x / (2 + x)), for x from -0.3 to 0.42.
float log_near_one(float x) {
  float s = x / (2.0 + x);
  float series = 0.0;
  UNROLL for (int n = 9; n >= 1; n -= 2) series = series * s * s + 2.0 / float(n);
  return s * series;
}

float c_log(float x) {
  uint bits = floatBitsToUint(x);
  if (bits << 1 == 0u) return -FLOAT_INFINITY;
  if (bits >= 0x7f800000u) return bits == 0x7f800000u ? x : FLOAT_NAN;
  bool subnormal = bits < 0x800000u;
  if (subnormal) bits = floatBitsToUint(float(bits));
  int twos = (int(bits) - 0x3f3504f3) >> 23;  // leaves a factor between the roots of 1/2 and 2
  precise float excess = uintBitsToFloat(bits - (uint(twos) << 23)) - 1.0;
  return float(subnormal ? twos - 149 : twos) * 0.693147181 + log_near_one(excess);
}

// Powers of 2 and of 10 give whole numbers, which a product with the logarithm might just miss.
float c_log2(float x) {
  float estimate = c_log(x) * 1.44269504;
  return x >= 1.17549435e-38 && !isinf(x) && floatBitsToUint(x) << 9 == 0u ? roundEven(estimate) : estimate;
}

float log10(float x) {
  float estimate = c_log(x) * 0.434294482;
  float whole = roundEven(estimate);
  return abs(estimate - whole) < 3.0e-7 * abs(whole) ? whole : estimate;
}

// Turned into the first octant, and then to within an eighth of a right angle of 0 or of its middle.
float atan2(float y, float x) {
  if (isnan(x) || isnan(y)) return FLOAT_NAN;
  float least = min(abs(x), abs(y));
  float most = max(abs(x), abs(y));
  float scale = most > 1.0e30 ? 0.125 : 1.0;  // a driver's division need not take the greatest numbers
  float ratio = least == 0.0 ? 0.0 : least == most ? 1.0 : isinf(most) ? 0.0 : least * scale / (most * scale);
  bool is_past_middle = ratio > 0.414213562;
  float t = is_past_middle ? (ratio - 1.0) / (ratio + 1.0) : ratio;
  float series = 0.0;
  UNROLL for (int n = 17; n >= 1; n -= 2) series = 1.0 / float(n) - series * t * t;
  float angle = t * series + (is_past_middle ? 0.785398163 : 0.0);
  if (abs(y) > abs(x)) angle = 1.57079633 - angle;
  return copysign(floatBitsToInt(x) < 0 ? 3.14159265 - angle : angle, y);
}

float log1p(float x) {
  if (isnan(x) || abs(x) >= 0.29) return c_log(1.0 + x);
  // The series halves x, which a device may then flush to zero.
  return abs(x) < 1e-30 ? x : log_near_one(x);
}

float c_tanh(float x) {
  if (isnan(x)) return x;
  float grown = expm1(2.0 * abs(x));
  return copysign(abs(x) > 9.1 ? 1.0 : grown / (grown + 2.0), x);
}

// A Taylor series, then formula 7.1.26 of Abramowitz and Stegun. GLSL's exp is exact enough for a tail.
float erf(float x) {
  float square = min(x * x, 80.0);
  float series = 0.0;
  UNROLL for (int n = 10; n >= 0; --n) {
    const float[] factorials = float[](1., 1., 2., 6., 24., 120., 720., 5040., 40320., 362880., 3628800.);
    series = fma(series, -square, 1.12837917 / (factorials[n] * float(2 * n + 1)));
  }
  float t = 1.0 / fma(0.3275911, min(abs(x), 10.0), 1.0);
  float tail = t * fma(t, fma(t, fma(t, fma(t, 1.061405429, -1.453152027), 1.421413741), -0.284496736), 0.254829592);
  return isnan(x) ? x : abs(x) < 1.0 ? x * series : copysign(fma(-tail, exp(-square), 1.0), x);
}

float c_pow(float a, float b) {
  if (isnan(b)) return !isnan(a) && a == 1.0 ? 1.0 : b;
  if (b == 0.0) return 1.0;
  if (isnan(a)) return a;
  bool whole = floor(b) == b;
  if (a < 0.0 && !whole && !isinf(a)) return FLOAT_NAN;

  float magnitude = 1.0;
  if (whole && abs(b) <= 8.0) {  // so that squares and cubes are exact where they can be
    for (int i = int(abs(b)); i > 0; --i) magnitude *= abs(a);
    if (b < 0.0) magnitude = 1.0 / magnitude;
  } else if (abs(a) != 1.0) {
    magnitude = c_exp(b * c_log(abs(a)));
  }
  bool odd = whole && floor(b * 0.5) != b * 0.5;
  return odd && floatBitsToInt(a) < 0 ? -magnitude : magnitude;
}

// 96 bits of the binary fraction of 2 / pi, which is taken to start with a word of zeros. lavapipe
// is slow to compile a table that is indexed.
uvec3 two_over_pi_from(uint bit) {
  uvec4 words = uvec4(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u);
  words = mix(words, uvec4(words.yzw, 0xf534ddc0u), bvec4(bit >= 32u));
  words = mix(words, uvec4(words.yzw, 0xdb629599u), bvec4(bit >= 64u));
  words = mix(words, uvec4(words.yzw, 0x3c439041u), bvec4(bit >= 96u));
  words = mix(words, uvec4(words.yzw, 0xfe5163abu), bvec4(bit >= 128u));
  return words.xyz << bit % 32u | words.yzw >> 1 >> (31u - bit % 32u);
}

// sin(|x| + quarters * pi / 2). Only 96 bits of 2 / pi matter to the fraction of a turn: those before
// them add whole turns. So the reduction is exact enough for any x.
float shifted_sine(float x, uint quarters) {
  if (isnan(x) || isinf(x)) return FLOAT_NAN;
  float angle = abs(x);
  if (angle > 0.785) {
    uint significand = floatBitsToUint(angle) & 0x7fffffu | 0x800000u;
    uvec3 factor = two_over_pi_from((floatBitsToUint(angle) >> 23) - 120u);
    uint high, low, spill, unused, carry;
    umulExtended(significand, factor.y, high, low);
    umulExtended(significand, factor.z, spill, unused);
    low = uaddCarry(low, spill, carry);
    high += significand * factor.x + carry;
    uint nearest = (high + 0x20000000u) >> 30;
    quarters += nearest;
    precise float rest = float(int(high - (nearest << 30))) + float(low) / 4294967296.0;
    angle = rest * (1.57079633 / 1073741824.0);
  }
  float sine = 1.0;
  float cosine = 1.0;
  UNROLL for (int n = 10; n >= 2; n -= 2) {
    sine = 1.0 - sine * angle * angle * (1.0 / float(n * (n + 1)));
    cosine = 1.0 - cosine * angle * angle * (1.0 / float(n * (n - 1)));
  }
  float value = (quarters & 1u) == 0u ? angle * sine : cosine;
  return (quarters & 2u) == 0u ? value : -value;
}

#define sqrt(x) c_sqrt(x)
#define exp(x) c_exp(x)
#define log(x) c_log(x)
#define log2(x) c_log2(x)
#define tanh(x) c_tanh(x)
#define pow(a, b) c_pow(a, b)
#define sin(x) shifted_sine(x, floatBitsToInt(x) < 0 ? 2u : 0u)
#define cos(x) shifted_sine(x, 1u)
