/* Part of loops.inc: updates of one element each. Every loop works on a copy of its arguments,
 * since compilers must assume that a store to a cell changes the original. */

/* Takes a line of keys at a time, and returns how many updates that covers. The cells are cached,
 * and the processor runs far enough ahead to find them itself. */
SPECIALIZED int64_t T(scalar_lines)(strew_combine combine, bool by_position, int64_t cell_stride,
                                    int64_t value_stride, strew_updates u) {
  const char *origin = strew_row_address(u.cells.at, -(uint64_t)u.first_key, cell_stride);
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    if (!by_position) {
      prefetch(u.keys + i, u.key_lead);
      if (!line_is_in_range(u.keys + i, u.first_key, u.key_count)) break;
    }
    prefetch(u.values.at + (by_position ? u.positions[i] : i) * value_stride, u.value_lead);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) {
      char *cell = (char *)strew_row_address(origin, (uint64_t)u.keys[i + j], cell_stride);
      char *value = u.values.at + (by_position ? u.positions[i + j] : i + j) * value_stride;
      T(meet)(combine, cell, value);
    }
  }
  return i;
}

SPECIALIZED int64_t T(scalars_of)(strew_combine combine, strew_updates u) {
  int64_t i = 0, prefetched = 0;
  if (u.far) {
    for (; prefetched < strew_min(u.count, AHEAD_CELLS); prefetched++) {
      uint64_t key = (uint64_t)u.keys[prefetched] - (uint64_t)u.first_key;
      prefetch(strew_row_address(u.cells.at, key, u.cells.stride), 0);
    }
    prefetched = u.count - AHEAD_CELLS;
  } else if (u.positions) {
    i = T(scalar_lines)(combine, true, u.cells.stride, u.values.stride, u);
  } else if (u.cells.stride == sizeof(ACCUMULATOR) && u.values.stride == sizeof(ELEMENT)) {
    i = T(scalar_lines)(combine, false, sizeof(ACCUMULATOR), sizeof(ELEMENT), u);
  } else {
    i = T(scalar_lines)(combine, false, u.cells.stride, u.values.stride, u);
  }
  for (; i < u.count; i++) {
    if (i < prefetched) {
      uint64_t later = (uint64_t)u.keys[i + AHEAD_CELLS] - (uint64_t)u.first_key;
      prefetch(strew_row_address(u.cells.at, later, u.cells.stride), 0);
    }
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) break;
    char *value = u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride;
    T(meet)(combine, (char *)strew_row_address(u.cells.at, key, u.cells.stride), value);
  }
  return i;
}
