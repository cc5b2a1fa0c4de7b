/* strew's own exp and log, which have the same bits on every device. Those bits are part of the
 * promise, so no operation here may change.
 *
 * core/arithmetic.h includes this for float32, and then with IS_FLOAT64 defined. Both functions use
 * only IEEE 754's basic operations, and have no tables and no branches, so that loops over them
 * vectorise. The coefficients are those of the Taylor series. */

/* LN2_HIGH has few enough bits for its product with any exponent to be exact. */
#ifdef IS_FLOAT64
#define FUNCTION(name) strew_##name##_float64
#define REAL double
#define BITS uint64_t
#define TO_BITS strew_double_bits
#define FROM_BITS strew_bits_double
#define FRACTION_BITS 52
#define BIAS 1023
#define LN2_HIGH 0x1.62e42fefp-1
#define LN2_LOW 0x1.473de6af278edp-34
#define EXP_LIMIT 750 /* Beyond this, exp is 0 or infinite. */
#else
#define FUNCTION(name) strew_##name##_float32
#define REAL float
#define BITS uint32_t
#define TO_BITS strew_float_bits
#define FROM_BITS strew_bits_float
#define FRACTION_BITS 23
#define BIAS 127
#define LN2_HIGH 0x1.62ep-1F
#define LN2_LOW 0x1.0bfbe8p-15F
#define EXP_LIMIT 105
#endif

/* exp(x) = 2^k exp(r), where r = x - k log(2) lies within log(2) / 2 of 0. */
STREW_INLINE REAL FUNCTION(exp)(REAL x) {
  /* Adding this rounds to a whole number, which is then in the low bits. */
  const REAL rounder = (REAL)((BITS)3 << (FRACTION_BITS - 1));
  x = x < -EXP_LIMIT ? -EXP_LIMIT : x;
  x = x > EXP_LIMIT ? EXP_LIMIT : x;
  REAL shifted = x * (REAL)0x1.71547652b82fep+0 + rounder, k = shifted - rounder; // NOLINT
  REAL r = (x - k * LN2_HIGH) - k * LN2_LOW;
#ifdef IS_FLOAT64
  REAL series = 1.0 / 6227020800;
  series = series * r + 1.0 / 479001600;
  series = series * r + 1.0 / 39916800;
  series = series * r + 1.0 / 3628800;
  series = series * r + 1.0 / 362880;
  series = series * r + 1.0 / 40320;
  series = series * r + 1.0 / 5040;
#else
  REAL series = 1.0F / 5040;
#endif
  series = series * r + (REAL)1 / 720;
  series = series * r + (REAL)1 / 120;
  series = series * r + (REAL)1 / 24;
  series = series * r + (REAL)1 / 6;
  series = series * r + (REAL)1 / 2;
  REAL exp_r = 1 + (r + r * r * series);
  /* 2^k may be out of range, so it comes as two factors. Only the second product can round. */
  BITS exponents = TO_BITS(shifted) - TO_BITS(rounder) + (BITS)2 * BIAS, half = exponents >> 1;
  return exp_r * FROM_BITS(half << FRACTION_BITS) * FROM_BITS((exponents - half) << FRACTION_BITS);
}

/* log(x) = k log(2) + log(1 + f), where 1 + f lies between sqrt(1 / 2) and sqrt(2). With
 * s = f / (2 + f), the second term is 2 (s + s^3 / 3 + s^5 / 5 + ...), and 2 s is f - s f. */
STREW_INLINE REAL FUNCTION(log)(REAL x) {
  const BITS smallest_normal = (BITS)1 << FRACTION_BITS;
  const BITS sqrt_half = TO_BITS((REAL)0x1.6a09e667f3bcdp-1); // NOLINT
  bool is_subnormal = x < FROM_BITS(smallest_normal);
  BITS bits = TO_BITS(is_subnormal ? x * (REAL)smallest_normal : x) + (TO_BITS(1) - sqrt_half);
  REAL k =
      (REAL)(int32_t)(bits >> FRACTION_BITS) - (is_subnormal ? (REAL)(BIAS + FRACTION_BITS) : BIAS);
  REAL f = FROM_BITS((bits & (smallest_normal - 1)) + sqrt_half) - 1;
  REAL s = f / (2 + f), square = s * s;
#ifdef IS_FLOAT64
  REAL series = 2.0 / 21;
  series = series * square + 2.0 / 19;
  series = series * square + 2.0 / 17;
  series = series * square + 2.0 / 15;
  series = series * square + 2.0 / 13;
  series = series * square + 2.0 / 11;
  series = series * square + 2.0 / 9;
#else
  REAL series = 2.0F / 9;
#endif
  series = series * square + (REAL)2 / 7;
  series = series * square + (REAL)2 / 5;
  series = series * square + (REAL)2 / 3;
  REAL result = k * LN2_HIGH + (f - (s * (f - square * series) - k * LN2_LOW));
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

#undef FUNCTION
#undef REAL
#undef BITS
#undef TO_BITS
#undef FROM_BITS
#undef FRACTION_BITS
#undef BIAS
#undef LN2_HIGH
#undef LN2_LOW
#undef EXP_LIMIT
#undef IS_FLOAT64
