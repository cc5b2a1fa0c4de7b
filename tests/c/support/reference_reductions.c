/* The reference's arithmetic. To add a reduction, add its row to the table at the end. */
#include <math.h>

#include "core/arithmetic.h"
#include "support/reference.h"

/* A float64 holds more than twice a float32's digits, so a sum, product or quotient of float32
 * values that is rounded first to float64 still rounds to the right float32. */
static double rounded(type_facts type, double value) {
  volatile float narrow = (float)value; /* GCC 12 drops this rounding when it vectorises a pair. */
  return type.part == STREW_FLOAT64 ? value : narrow;
}

static any_number make_float(type_facts type, double re, double im) {
  return (any_number){.re = rounded(type, re),
                      .im = type.kind == KIND_COMPLEX ? rounded(type, im) : 0};
}

static any_number add(type_facts type, any_number a, any_number b) {
  if (is_exact(type)) return (any_number){.integer = a.integer + b.integer};
  return make_float(type, a.re + b.re, a.im + b.im);
}

static any_number multiply(type_facts type, any_number a, any_number b) {
  if (is_exact(type)) {
    uint64_t wrapped = (uint64_t)a.integer * (uint64_t)b.integer;
    return (any_number){.integer = wrapped};
  }
  if (type.kind == KIND_FLOAT) return make_float(type, a.re * b.re, 0);
  return make_float(type, rounded(type, a.re * b.re) - rounded(type, a.im * b.im),
                    rounded(type, a.re * b.im) + rounded(type, a.im * b.re));
}

static double sort_key(type_facts type, any_number x) {
  return type.kind == KIND_COMPLEX ? x.re * x.re + x.im * x.im : x.re;
}

static bool is_nan(type_facts type, any_number x) {
  return !is_exact(type) && isnan(sort_key(type, x));
}

static bool is_below(type_facts type, any_number a, any_number b) {
  if (is_exact(type)) return a.integer < b.integer;
  double x = sort_key(type, a), y = sort_key(type, b);
  return x < y || (x == y && signbit(x) && !signbit(y));
}

static any_number least(type_facts type, any_number earlier, any_number later) {
  if (is_nan(type, earlier)) return earlier;
  return is_nan(type, later) || is_below(type, later, earlier) ? later : earlier;
}

static any_number greatest(type_facts type, any_number earlier, any_number later) {
  if (is_nan(type, earlier)) return earlier;
  return is_nan(type, later) || is_below(type, earlier, later) ? later : earlier;
}

static any_number divide(type_facts type, any_number sum, int64_t count) {
  if (type.kind == KIND_BOOL) return (any_number){.integer = 2 * sum.integer > count};
  if (is_exact(type))
    return (any_number){.integer = sum.integer / count - (sum.integer % count < 0)};
  double divisor = rounded(type, (double)count);
  return make_float(type, sum.re / divisor, sum.im / divisor);
}

double subtract_real(type_facts type, double x, double y) { return rounded(type, x - y); }

static any_number square(type_facts type, any_number x) { return multiply(type, x, x); }

/* `count` has had ddof taken from it. */
static any_number variance(type_facts type, any_number sum, int64_t count) {
  return count > 0 ? divide(type, sum, count) : make_float(type, NAN, 0);
}

static any_number deviation(type_facts type, any_number sum, int64_t count) {
  return make_float(type, sqrt(variance(type, sum, count).re), 0);
}

static any_number exponential(type_facts type, any_number x) {
  bool is_double = type.part == STREW_FLOAT64;
  return make_float(type, is_double ? strew_exp_float64(x.re) : strew_exp_float32((float)x.re), 0);
}

static any_number logarithm(type_facts type, any_number sum, int64_t count) {
  (void)count;
  bool is_double = type.part == STREW_FLOAT64;
  return make_float(type, is_double ? strew_log_float64(sum.re) : strew_log_float32((float)sum.re),
                    0);
}

#define OF_REAL_FLOATS .is_statistic = true, .refused_kinds = ~(1U << KIND_FLOAT), .combine = add

static const reduction_rule rules[] = {
    [STREW_ASSIGN] = {"assign", .selects = true},
    [STREW_ADD] = {"add", .combine = add},
    [STREW_MUL] = {"mul", .combine = multiply, .multiplies = true},
    [STREW_MIN] = {"min", .combine = least, .selects = true, .has_positions = true},
    [STREW_MAX] = {"max", .combine = greatest, .selects = true, .has_positions = true},
    [STREW_MEAN] = {"mean", .combine = add, .finish = divide},
    [STREW_COUNT] = {"count", .is_statistic = true, .counts = true},
    [STREW_FIRST] = {"first", .is_statistic = true, .selects = true, .keeps_first = true},
    [STREW_LAST] = {"last", .is_statistic = true, .selects = true},
    [STREW_VAR] = {"var", OF_REAL_FLOATS, .centre = STREW_MEAN, .lift = square, .finish = variance,
                   .takes_ddof = true},
    [STREW_STD] = {"std", OF_REAL_FLOATS, .centre = STREW_MEAN, .lift = square, .finish = deviation,
                   .takes_ddof = true},
    [STREW_LOGSUMEXP] = {"logsumexp", OF_REAL_FLOATS, .centre = STREW_MAX, .lift = exponential,
                         .finish = logarithm, .adds_centre = true},
};

int reduction_count(void) { return COUNT_OF(rules); }

reduction_rule rule_of(strew_reduce reduce) {
  return (unsigned)reduce < COUNT_OF(rules) ? rules[reduce] : (reduction_rule){0};
}
