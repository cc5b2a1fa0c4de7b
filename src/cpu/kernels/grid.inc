/* Part of loops.inc: a grid, in which every element has a key of its own. */

/* Takes one packed row a line of keys at a time, and returns how many elements that covers. */
SPECIALIZED int64_t T(grid_lines)(strew_combine combine, strew_updates u, const int64_t *keys,
                                  char *values, int64_t key_lead, int64_t value_lead) {
  int64_t j = 0;
  prefetch(keys + u.width - 1, key_lead);
  prefetch(values, value_lead + u.width * (int64_t)sizeof(ELEMENT) - 1);
  for (; j + KEYS_PER_LINE <= u.width; j += KEYS_PER_LINE) {
    prefetch(keys + j, key_lead);
    prefetch(values, value_lead + j * (int64_t)sizeof(ELEMENT));
#pragma GCC unroll 8
    for (int k = 0; k < KEYS_PER_LINE; k++) {
      if (is_outside((uint64_t)keys[j + k], u.key_count)) return j + k;
      char *cell =
          u.cells.at + keys[j + k] * u.cells.stride + (size_t)(j + k) * sizeof(ACCUMULATOR);
      T(meet)(combine, cell, values + (size_t)(j + k) * sizeof(ELEMENT));
    }
  }
  return j;
}

SPECIALIZED int64_t T(grid_of)(strew_combine combine, strew_grid_updates g) {
  strew_updates u = g.updates;
  assert(u.first_key == 0 && !u.positions);
  int64_t key_bytes = prefetched_bytes(u.width, sizeof(int64_t), sizeof(int64_t));
  int64_t value_bytes = prefetched_bytes(u.width, u.values.step, sizeof(ELEMENT));
  int64_t ahead = rows_ahead(2 * key_bytes), value_lead = ahead * u.values.stride;
  int64_t key_lead = u.key_lead ? ahead * g.key_pitch * (int64_t)sizeof(int64_t) : 0;
  bool is_packed = u.cells.step == sizeof(ACCUMULATOR) && u.values.step == sizeof(ELEMENT);
  bool has_gaps = u.values.stride != u.width * u.values.step;
  for (int64_t i = 0; i < u.count; i++) {
    const int64_t *keys = u.keys + i * g.key_pitch;
    char *values = u.values.at + i * u.values.stride;
    if (has_gaps && !is_packed) {
      prefetch_bytes(strew_row_address(keys, 1, key_lead), key_bytes);
      prefetch_bytes(strew_row_address(values, 1, value_lead), value_bytes);
    }
    int64_t j = is_packed ? T(grid_lines)(combine, u, keys, values, key_lead, value_lead) : 0;
    for (; j < u.width; j++) {
      if (!is_outside((uint64_t)keys[j], u.key_count)) {
        char *cell = u.cells.at + j * u.cells.step + keys[j] * u.cells.stride;
        T(meet)(combine, cell, values + j * u.values.step);
      } else if (!g.skips) {
        return i * u.width + j;
      }
    }
  }
  return u.count * u.width;
}
