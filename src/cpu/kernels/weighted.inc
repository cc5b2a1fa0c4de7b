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
  if (prefetches) prefetch_first_rows(&u, sizeof(ELEMENT), sizeof(ELEMENT));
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

SPECIALIZED void T(weighted_scalar)(const strew_updates *u, int64_t i, const char *weight) {
  assert(key_is_in_range(u, i));
  const char *value = u->values.at + u->positions[i] * u->values.stride;
  *(T(element) *)cells_of(u, i) += *(const T(element) *)value * *(const T(element) *)weight;
}

SPECIALIZED void T(weighted_scalars)(strew_updates u, const char *weights, int64_t weight_stride) {
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    prefetch(u.positions + i, STREW_LEAD_BYTES);
    prefetch(weights + i * weight_stride, STREW_LEAD_BYTES);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) {
      T(weighted_scalar)(&u, i + j, weights + (i + j) * weight_stride);
    }
  }
  for (; i < u.count; i++) T(weighted_scalar)(&u, i, weights + i * weight_stride);
}

/* A total stays in a register for as long as the key repeats, as it does along a matrix's row. */
SPECIALIZED void T(weighted_runs)(strew_updates u, const char *weights, int64_t weight_stride) {
  for (int64_t i = 0; i < u.count;) {
    assert(key_is_in_range(&u, i));
    T(element) *cell = (T(element) *)cells_of(&u, i);
    ELEMENT total = *cell;
    int64_t key = u.keys[i];
    do {
      /* The end of a row is mispredicted, which would otherwise stop the loads that lie beyond. */
      prefetch(u.positions + i, STREW_LEAD_BYTES);
      prefetch(weights + i * weight_stride, STREW_LEAD_BYTES);
      ELEMENT weight = *(const T(element) *)(weights + i * weight_stride);
      total += *(const T(element) *)(u.values.at + u.positions[i] * u.values.stride) * weight;
      i++;
    } while (i < u.count && u.keys[i] == key);
    *cell = total;
  }
}

SPECIALIZED void T(add_heads)(T(element) * cells, const T(element) * values, int64_t width,
                              const char *weight, const strew_weights *weights) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ELEMENT) };
  for (int64_t j = 0, end = weights->span - weights->phase; j < width;
       end += weights->span, weight += weights->plane.step) {
    ELEMENT factor = *(const T(element) *)weight;
    int64_t stop = strew_min(end, width);
    for (; j + LINE <= stop; j += LINE) T(add_weighted)(LINE, cells + j, values + j, factor);
    if (j == stop) continue;
#pragma GCC unroll 4
    for (int count = LINE / 2; count > 0; count /= 2) {
      if (j + count > stop) continue;
      T(add_weighted)(count, cells + j, values + j, factor);
      j += count;
    }
  }
}

static void T(rows_of_several_weights)(strew_updates u, strew_weights w) {
  int64_t bytes = u.width * (int64_t)sizeof(ELEMENT), ahead = rows_ahead(bytes);
  int64_t lead = strew_min(bytes, STREW_LEAD_BYTES);
  for (int64_t i = 0; i < u.count; i++) {
    assert(key_is_in_range(&u, i));
    int64_t later = i + ahead;
    if (later < u.count) {
      if (u.far && u.keys[later] != u.keys[later - 1]) prefetch_bytes(cells_of(&u, later), lead);
      if (u.scattered && u.positions[later] != u.positions[later - 1]) {
        prefetch_bytes(values_of(&u, later), lead);
      }
      prefetch_bytes(w.plane.at + (w.edges ? w.edges[later] : later) * w.plane.stride,
                     w.span > 1 ? 1 : lead);
    }
    T(element) *cells = (T(element) *)cells_of(&u, i);
    const T(element) *values = (const T(element) *)values_of(&u, i);
    const char *own = w.plane.at + (w.edges ? w.edges[i] : i) * w.plane.stride;
    if (w.span > 1) {
      T(add_heads)(cells, values, u.width, own, &w);
      continue;
    }
#pragma omp simd
    for (int64_t j = 0; j < u.width; j++) cells[j] += values[j] * ((const T(element) *)own)[j];
  }
}

static void T(weighted_sum)(const strew_updates *updates, const strew_weights *given) {
  strew_updates u = *updates;
  assert(u.combine == STREW_COMBINE_SUM && u.positions);
  assert(u.cells.step == sizeof(ELEMENT) && u.values.step == sizeof(ELEMENT));
  if (given->plane.step) {
    T(rows_of_several_weights)(u, *given);
    return;
  }
  const char *weights = given->plane.at;
  int64_t weight_stride = given->plane.stride;
  bool is_long = u.width * (int64_t)sizeof(ELEMENT) >= STREW_LINE_BYTES;
  bool prefetches = u.far || u.scattered;
  if (u.width == 1 && strew_keys_repeat(updates, 14)) {
    T(weighted_runs)(u, weights, weight_stride);
  } else if (u.width == 1) {
    T(weighted_scalars)(u, weights, weight_stride);
  } else if (is_long) {
    if (prefetches) T(weighted_rows)(true, true, u, weights, weight_stride);
    if (!prefetches) T(weighted_rows)(true, false, u, weights, weight_stride);
  } else {
    if (prefetches) T(weighted_rows)(false, true, u, weights, weight_stride);
    if (!prefetches) T(weighted_rows)(false, false, u, weights, weight_stride);
  }
}
