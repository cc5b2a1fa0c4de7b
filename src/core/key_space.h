/* Numbers the addresses that several strided axes reach, so that one integer key can name each.
 * This header is valid C++. */
#ifndef STREW_CORE_KEY_SPACE_H
#define STREW_CORE_KEY_SPACE_H

#include "core/numbers.h"

/* Key k lies (k - origin) * unit bytes from the element at coordinate 0 of every axis. Start with
 * {unit, 1, 0}, where the unit is the greatest common divisor of all the axes' strides. */
typedef struct strew_key_space {
  int64_t unit, count, origin;
} strew_key_space;

/* Widens the space by one axis, and returns how much a step along that axis adds to a key. */
static inline int64_t strew_key_space_add(strew_key_space *space, int64_t length, int64_t stride) {
  int64_t step = space->unit ? stride / space->unit : 0, reach = step * (length - 1);
  space->count += strew_abs(reach);
  space->origin += strew_max(-reach, 0);
  return step;
}

#endif
