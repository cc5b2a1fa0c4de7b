/* Part of loops.inc: updates of one element each. Every loop works on a copy of its arguments,
 * since compilers must assume that a store to a cell changes the original. */
#include "cpu/kernels/row_walk.h"

/* Takes a line of keys at a time, and returns how many updates that covers. */
SPECIALIZED int64_t T(scalar_lines)(strew_combine combine, bool by_position, int64_t cell_stride,
                                    int64_t value_stride, strew_updates u) {
  const char *origin = strew_row_address(u.cells.at, -(uint64_t)u.first_key, cell_stride);
  int64_t i = 0, prefetched_until = u.far ? u.count - AHEAD_CELLS - KEYS_PER_LINE : -1;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    if (!by_position) prefetch(u.keys + i, u.key_lead);
    if (i <= prefetched_until) {
#pragma GCC unroll 8
      for (int j = 0; j < KEYS_PER_LINE; j++) {
        prefetch(strew_row_address(origin, (uint64_t)u.keys[i + AHEAD_CELLS + j], cell_stride), 0);
      }
    }
    prefetch(u.values.at + (by_position ? u.positions[i] : i) * value_stride, u.value_lead);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) {
      uint64_t row = (uint64_t)u.keys[i + j] - (uint64_t)u.first_key;
      if (!by_position && is_outside(row, u.key_count)) return i + j;
      char *value = u.values.at + (by_position ? u.positions[i + j] : i + j) * value_stride;
      T(meet)(combine, (char *)strew_row_address(u.cells.at, row, cell_stride), value);
    }
  }
  return i;
}

SPECIALIZED int64_t T(scalars_of)(strew_combine combine, strew_updates u) {
  int64_t i = 0;
  for (int64_t j = 0; u.far && j < strew_min(u.count, AHEAD_CELLS); j++) {
    prefetch(cells_of(&u, j), 0);
  }
  if (u.positions) {
    i = T(scalar_lines)(combine, true, u.cells.stride, u.values.stride, u);
  } else if (u.cells.stride == sizeof(ACCUMULATOR) && u.values.stride == sizeof(ELEMENT)) {
    i = T(scalar_lines)(combine, false, sizeof(ACCUMULATOR), sizeof(ELEMENT), u);
  } else {
    i = T(scalar_lines)(combine, false, u.cells.stride, u.values.stride, u);
  }
  for (; i < u.count && key_is_in_range(&u, i); i++) {
    T(meet)(combine, cells_of(&u, i), values_of(&u, i));
  }
  return i;
}
