/* Part of loops.inc: propagate's sum, in which each product is rounded before it is added. */

SPECIALIZED void T(add_weighted)(int count, T(element) *restrict cells,
                                 const T(element) *restrict values, ELEMENT weight) {
#pragma omp simd
  for (int j = 0; j < count; j++) cells[j] += values[j] * weight;
}

static void T(weighted_sum)(const strew_updates *updates, const char *weights,
                            int64_t weight_stride) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ELEMENT), QUARTER = LINE / 4 };
  strew_updates u = *updates;
  assert(u.combine == STREW_COMBINE_SUM && u.positions);
  assert(u.cells.step == sizeof(ELEMENT) && u.values.step == sizeof(ELEMENT));
  if (u.width == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < u.count; i++) {
      ELEMENT value = *(const T(element) *)(u.values.at + u.positions[i] * u.values.stride);
      *(T(element) *)cells_of(&u, i) += value * *(const T(element) *)(weights + i * weight_stride);
    }
    return;
  }
  int64_t bytes = u.width * (int64_t)sizeof(ELEMENT), ahead = rows_ahead(bytes);
  if (u.width >= LINE) prefetch_first_rows(&u, ahead, bytes, bytes);
  for (int64_t i = 0; i < u.count; i++) {
    assert(key_is_in_range(&u, i));
    ELEMENT weight = *(const T(element) *)(weights + i * weight_stride);
    T(element) *cells = (T(element) *)cells_of(&u, i);
    const T(element) *values = (const T(element) *)values_of(&u, i);
    int64_t at = 0;
    if (u.width < LINE) {
      prefetch_short_rows(&u, i, bytes, bytes);
    } else {
      next_rows next = next_long_rows(&u, i, ahead, bytes, bytes);
      for (; at + LINE <= u.width; at += LINE) {
        prefetch(next.cells, at * (int64_t)sizeof(ELEMENT));
        prefetch(next.values, at * (int64_t)sizeof(ELEMENT));
        T(add_weighted)(LINE, cells + at, values + at, weight);
      }
    }
    for (; at + QUARTER <= u.width; at += QUARTER) {
      T(add_weighted)(QUARTER, cells + at, values + at, weight);
      KEEP_SCALAR();
    }
    for (; at < u.width; at++) {
      cells[at] += values[at] * weight;
      KEEP_SCALAR();
    }
  }
}
