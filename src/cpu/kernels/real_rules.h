/* The rules of float32 and float64 accumulators, in the form that typed.inc takes. */
#ifndef STREW_CPU_KERNELS_REAL_RULES_H
#define STREW_CPU_KERNELS_REAL_RULES_H

#include <math.h>

#include "cpu/kernels/common.h"

SPECIALIZED float combine_float(strew_op op, float a, float b) {
  if (op == STREW_OP_ADD) return a + b;
  if (op == STREW_OP_MUL) return a * b;
  return op == STREW_OP_MIN ? strew_min_float(a, b) : strew_max_float(a, b);
}

SPECIALIZED double combine_double(strew_op op, double a, double b) {
  if (op == STREW_OP_ADD) return a + b;
  if (op == STREW_OP_MUL) return a * b;
  return op == STREW_OP_MIN ? strew_min_double(a, b) : strew_max_double(a, b);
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
