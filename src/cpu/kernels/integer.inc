/* The rules and loops of one integer type. Define NAME, INTEGER, its LOWEST and HIGHEST values,
 * INTEGER_OPS, and SUM: a type in which no sum of them overflows. */

SPECIALIZED INTEGER JOIN(combine, NAME)(strew_op op, INTEGER a, INTEGER b) {
  if (op == STREW_OP_ADD) return (INTEGER)((uint64_t)a + (uint64_t)b);
  if (op == STREW_OP_MUL) return (INTEGER)((uint64_t)a * (uint64_t)b);
  if (op == STREW_OP_MIN) return a < b ? a : b;
  return a > b ? a : b;
}

static bool JOIN(neutral, NAME)(strew_op op, INTEGER *value) {
  *value = op == STREW_OP_MIN ? HIGHEST : op == STREW_OP_MAX ? LOWEST : op == STREW_OP_MUL;
  return op != STREW_OP_ASSIGN;
}

#define TYPE NAME
#define STORED INTEGER
#define HELD INTEGER
#define OPS INTEGER_OPS
#define COMBINE JOIN(combine, NAME)
#define IDENTITY JOIN(neutral, NAME)
#define MEAN NO_MEAN
#include "cpu/kernels/typed.inc"

#define TYPE JOIN(NAME, sum)
#define STORED INTEGER
#define HELD SUM
#define OPS OP_BIT(ADD)
#define COMBINE ADD_EXACTLY
#define IDENTITY START_AT_ZERO
#define MEAN FLOOR_MEAN
#include "cpu/kernels/typed.inc"

#undef NAME
#undef INTEGER
#undef LOWEST
#undef HIGHEST
#undef INTEGER_OPS
#undef SUM
