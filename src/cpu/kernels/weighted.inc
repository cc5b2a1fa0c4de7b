/* Part of loops.inc: propagate's sum, in which each product is rounded before it is added. */

SPECIALIZED void T(add_weighted)(int count, T(element) *restrict cells,
                                 const T(element) *restrict values, ELEMENT weight) {
#pragma omp simd
  for (int j = 0; j < count; j++) cells[j] += values[j] * weight;
}

/* Unless `prefetches`, both the cells and the values are cached. */
SPECIALIZED void T(weighted_rows)(bool is_long, bool prefetches, strew_updates u,
                                  const char *weights, int64_t weight_stride) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ELEMENT), HALF = LINE / 2 };
  int64_t bytes = u.width * (int64_t)sizeof(ELEMENT), ahead = rows_ahead(bytes);
  if (is_long && prefetches) prefetch_first_rows(&u, ahead, bytes, bytes);
  for (int64_t i = 0; i < u.count; i++) {
    assert(key_is_in_range(&u, i));
    ELEMENT weight = *(const T(element) *)(weights + i * weight_stride);
    T(element) *cells = (T(element) *)cells_of(&u, i);
    const T(element) *values = (const T(element) *)(u.values.at + u.positions[i] * u.values.stride);
    next_rows next = {NULL, NULL};
    if (is_long && prefetches) next = next_long_rows(&u, i, ahead, bytes, bytes);
    if (!is_long && prefetches) prefetch_short_rows(&u, i, bytes, bytes);
    for (int64_t at = 0; is_long && at + LINE <= u.width;
         at += LINE, cells += LINE, values += LINE) {
      if (prefetches) prefetch(next.cells, at * (int64_t)sizeof(ELEMENT));
      if (prefetches) prefetch(next.values, at * (int64_t)sizeof(ELEMENT));
      T(add_weighted)(LINE, cells, values, weight);
    }
    if (u.width % LINE == 0) continue;
#pragma GCC unroll 4
    for (int count = HALF; count > 0; count /= 2) {
      if (!(u.width & count)) continue;
      T(add_weighted)(count, cells, values, weight);
      cells += count;
      values += count;
    }
  }
}

/* A total stays in a register for as long as the key repeats, as it does along a matrix's row. */
SPECIALIZED void T(weighted_scalars)(strew_updates u, const char *weights, int64_t weight_stride) {
  for (int64_t i = 0; i < u.count;) {
    assert(key_is_in_range(&u, i));
    T(element) *cell = (T(element) *)cells_of(&u, i);
    ELEMENT total = *cell;
    int64_t key = u.keys[i];
    do {
      ELEMENT weight = *(const T(element) *)(weights + i * weight_stride);
      total += *(const T(element) *)(u.values.at + u.positions[i] * u.values.stride) * weight;
    } while (++i < u.count && u.keys[i] == key);
    *cell = total;
  }
}

static void T(weighted_sum)(const strew_updates *updates, const char *weights,
                            int64_t weight_stride) {
  strew_updates u = *updates;
  assert(u.combine == STREW_COMBINE_SUM && u.positions);
  assert(u.cells.step == sizeof(ELEMENT) && u.values.step == sizeof(ELEMENT));
  bool is_long = u.width * (int64_t)sizeof(ELEMENT) >= STREW_LINE_BYTES;
  bool prefetches = u.far || u.scattered;
  if (u.width == 1) {
    T(weighted_scalars)(u, weights, weight_stride);
  } else if (is_long) {
    if (prefetches) T(weighted_rows)(true, true, u, weights, weight_stride);
    if (!prefetches) T(weighted_rows)(true, false, u, weights, weight_stride);
  } else {
    if (prefetches) T(weighted_rows)(false, true, u, weights, weight_stride);
    if (!prefetches) T(weighted_rows)(false, false, u, weights, weight_stride);
  }
}
