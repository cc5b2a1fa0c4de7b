/* The error of strew's exp and log, against libm in a wider type. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "core/arithmetic.h"
#include "harness.h"
#include "support/choices.h"

enum { BLOCK = 4096, MOST_ULPS = 2 };

/* The error in units of the last place that a float32 has at `exact`. */
static double float32_error(float got, double exact) {
  if (!isfinite(got) || !isfinite((float)exact)) {
    return got == (float)exact || (isnan(got) && isnan(exact)) ? 0 : INFINITY;
  }
  double power_of_two = strew_bits_double(strew_double_bits(exact) & 0x7ff0000000000000U);
  return fabs(got - exact) / (FLT_EPSILON * (power_of_two > FLT_MIN ? power_of_two : FLT_MIN));
}

static double float64_error(double got, long double exact) {
  if (!isfinite(got) || !isfinite((double)exact)) {
    return got == (double)exact || (isnan(got) && isnan(exact)) ? 0 : INFINITY;
  }
  int exponent = fabsl(exact) < DBL_MIN ? DBL_MIN_EXP - 1 : ilogbl(exact);
  return (double)(fabsl(got - exact) / ldexpl(DBL_EPSILON, exponent));
}

static void keep_worst(double *worst, double error, const char *name, double x) {
  if (error <= *worst) return;
  note("%s(%a) is off by %g ulp", name, x, error);
  CHECK(error <= MOST_ULPS);
  *worst = error;
}

/* Multiplying by an odd number permutes the bit patterns, so 2^20 blocks hold each of them once.
 * That is --percent 409600. */
TEST(exp_and_log_of_float32_are_within_2_ulp) {
  seed_range range = seeds(256);
  double worst_exp = 0, worst_log = 0;
  for (int64_t i = range.first * BLOCK; i < range.end * BLOCK; i++) {
    float x = strew_bits_float((uint32_t)i * 2654435761U);
    keep_worst(&worst_exp, float32_error(strew_exp_float32(x), exp((double)x)), "exp", x);
    keep_worst(&worst_log, float32_error(strew_log_float32(x), log((double)x)), "log", x);
  }
  printf("%" PRId64 " float32 inputs: exp is within %.3f ulp, and log within %.3f\n",
         (range.end - range.first) * BLOCK, worst_exp, worst_log);
}

/* Random bits alone would seldom lie near 1, or where exp is neither 0, 1 nor infinite. */
static double choose_float64(choices *draws) {
  static const double spreads[] = {750, 40, 1, 0x1p-20};
  uint64_t bits = choose_bits(draws);
  if (one_in(draws, 3)) return strew_bits_double(one_in(draws, 8) ? bits >> 12 : bits);
  double offset = (double)(int64_t)bits * 0x1p-63 * PICK(draws, spreads);
  return one_in(draws, 2) ? 1 + offset : offset;
}

TEST(exp_and_log_of_float64_are_within_2_ulp) {
  if (LDBL_MANT_DIG <= DBL_MANT_DIG) skip_test("long double is no wider than double");
  seed_range range = seeds(50);
  double worst_exp = 0, worst_log = 0;
  for (int64_t seed = range.first; seed < range.end; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    for (int i = 0; i < BLOCK; i++) {
      double x = choose_float64(&draws);
      keep_worst(&worst_exp, float64_error(strew_exp_float64(x), expl(x)), "exp", x);
      keep_worst(&worst_log, float64_error(strew_log_float64(x), logl(x)), "log", x);
    }
  }
  printf("%" PRId64 " float64 inputs: exp is within %.3f ulp, and log within %.3f\n",
         (range.end - range.first) * BLOCK, worst_exp, worst_log);
}

TEST(exp_and_log_are_exact_at_their_special_points) {
  static const double pairs[][2] = {{0, 1}, {-INFINITY, 0}, {INFINITY, INFINITY}};
  for (int i = 0; i < COUNT_OF(pairs); i++) {
    double x = pairs[i][0], y = pairs[i][1];
    CHECK(strew_double_bits(strew_exp_float64(x)) == strew_double_bits(y));
    CHECK(strew_double_bits(strew_log_float64(y)) == strew_double_bits(x));
    CHECK(strew_float_bits(strew_exp_float32((float)x)) == strew_float_bits((float)y));
    CHECK(strew_float_bits(strew_log_float32((float)y)) == strew_float_bits((float)x));
  }
}
