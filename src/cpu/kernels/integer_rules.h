/* Rules that do not depend on an integer's width. */
#ifndef STREW_CPU_KERNELS_INTEGER_RULES_H
#define STREW_CPU_KERNELS_INTEGER_RULES_H

#include "cpu/kernels/common.h"

#define NO_MEAN(held, count) ((void)(count), (held))
#define ADD_EXACTLY(op, a, b) ((void)(op), (a) + (b))
#define START_AT_ZERO(op, value) ((void)(op), *(value) = 0, true)
#define FLOOR_MEAN(sum, count) \
  _Generic((sum), int64_t : strew_floor_divide, default : strew_floor_divide_wide)(sum, count)

#endif
