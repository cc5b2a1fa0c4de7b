/* bool: any byte but zero is true, and every result is 0 or 1. Add is max, and mul is min. */
#include "cpu/kernels/integer_rules.h"

SPECIALIZED uint8_t truth(uint8_t byte) { return byte != 0; }

SPECIALIZED uint8_t combine(strew_op op, uint8_t a, uint8_t b) {
  return op == STREW_OP_MIN ? truth(a) & truth(b) : truth(a | b);
}

static bool neutral(strew_op op, uint8_t *value) {
  *value = op == STREW_OP_MIN;
  return true;
}

#define TYPE truth
#define STORED uint8_t
#define HELD uint8_t
#define OPS ORDER_OPS
#define COMBINE combine
#define IDENTITY neutral
#define MEAN NO_MEAN
#define WIDEN truth
#define NARROW truth
#include "cpu/kernels/typed.inc"

#define TYPE truth_sum
#define STORED uint8_t
#define HELD int64_t
#define OPS OP_BIT(ADD)
#define COMBINE ADD_EXACTLY
#define IDENTITY START_AT_ZERO
#define MEAN strew_divide_votes
#define WIDEN truth
#define NARROW
#include "cpu/kernels/typed.inc"
