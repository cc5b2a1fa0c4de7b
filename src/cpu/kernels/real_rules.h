/* The rules of float32 and float64 accumulators, in the form that typed.inc takes. */
#ifndef STREW_CPU_KERNELS_REAL_RULES_H
#define STREW_CPU_KERNELS_REAL_RULES_H

#include <math.h>

#include "cpu/kernels/common.h"

SPECIALIZED float combine_float(strew_op op, float a, float b) {
  if (op == STREW_OP_ADD) return a + b;
  if (op == STREW_OP_MUL) return a * b;
  return op == STREW_OP_MIN ? strew_min_float32(a, b) : strew_max_float32(a, b);
}

SPECIALIZED double combine_double(strew_op op, double a, double b) {
  if (op == STREW_OP_ADD) return a + b;
  if (op == STREW_OP_MUL) return a * b;
  return op == STREW_OP_MIN ? strew_min_float64(a, b) : strew_max_float64(a, b);
}

/* The same min and max for a lone element, which compilers would move to integer registers. */
SPECIALIZED float combine_one_float(strew_op op, float a, float b) {
#if defined(__SSE2__)
  __m128 x = _mm_set_ss(a), y = _mm_set_ss(b), sign = _mm_set1_ps(-0.0F);
  if (op == STREW_OP_MIN) return _mm_cvtss_f32(_mm_or_ps(_mm_min_ps(x, y), _mm_min_ps(y, x)));
  if (op == STREW_OP_MAX) {
    __m128 p = _mm_max_ps(x, y), q = _mm_max_ps(y, x);
    return _mm_cvtss_f32(_mm_xor_ps(_mm_or_ps(p, q), _mm_and_ps(_mm_xor_ps(p, q), sign)));
  }
#endif
  return combine_float(op, a, b);
}

SPECIALIZED double combine_one_double(strew_op op, double a, double b) {
#if defined(__SSE2__)
  __m128d x = _mm_set_sd(a), y = _mm_set_sd(b), sign = _mm_set1_pd(-0.0);
  if (op == STREW_OP_MIN) return _mm_cvtsd_f64(_mm_or_pd(_mm_min_pd(x, y), _mm_min_pd(y, x)));
  if (op == STREW_OP_MAX) {
    __m128d p = _mm_max_pd(x, y), q = _mm_max_pd(y, x);
    return _mm_cvtsd_f64(_mm_xor_pd(_mm_or_pd(p, q), _mm_and_pd(_mm_xor_pd(p, q), sign)));
  }
#endif
  return combine_double(op, a, b);
}

/* Only -0 leaves both zeros as they are when added. */
static inline bool neutral_float(strew_op op, float *value) {
  if (op == STREW_OP_ADD || op == STREW_OP_MUL) {
    *value = op == STREW_OP_ADD ? -0.0F : 1.0F;
  } else {
    *value = op == STREW_OP_MIN ? INFINITY : -INFINITY;
  }
  return op != STREW_OP_ASSIGN;
}

static inline bool neutral_double(strew_op op, double *value) {
  float narrow;
  bool exists = neutral_float(op, &narrow);
  *value = narrow;
  return exists;
}

SPECIALIZED float mean_float(float sum, int64_t count) { return sum / (float)count; }
SPECIALIZED double mean_double(double sum, int64_t count) { return sum / (double)count; }

#endif
