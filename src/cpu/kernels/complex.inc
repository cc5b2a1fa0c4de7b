/* The rules and loops of one complex type. Define NAME, its PART type and COMPLEX_OPS. */

#define COMPLEX JOIN(NAME, value)
typedef struct __attribute__((packed, may_alias)) {
  PART re, im;
} COMPLEX;

SPECIALIZED COMPLEX JOIN(combine, NAME)(strew_op op, COMPLEX a, COMPLEX b) {
  if (op == STREW_OP_ADD) return (COMPLEX){a.re + b.re, a.im + b.im};
  if (op == STREW_OP_MUL) {
    return (COMPLEX){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  return strew_complex_replaces(op == STREW_OP_MAX, a.re, a.im, b.re, b.im) ? b : a;
}

/* Multiplying by 1 + 0i changes infinities and zeros, and any start could win a tie. */
static bool JOIN(neutral, NAME)(strew_op op, COMPLEX *value) {
  *value = (COMPLEX){-0.0F, -0.0F};
  return op == STREW_OP_ADD;
}

SPECIALIZED COMPLEX JOIN(mean, NAME)(COMPLEX sum, int64_t count) {
  return (COMPLEX){sum.re / (PART)count, sum.im / (PART)count};
}

#define TYPE NAME
#define IS_STRUCT
#define STORED COMPLEX
#define HELD COMPLEX
#define OPS COMPLEX_OPS
#define COMBINE JOIN(combine, NAME)
#define IDENTITY JOIN(neutral, NAME)
#define MEAN JOIN(mean, NAME)
#include "cpu/kernels/typed.inc"

#undef NAME
#undef COMPLEX
#undef PART
#undef COMPLEX_OPS
