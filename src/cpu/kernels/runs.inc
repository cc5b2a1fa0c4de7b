/* Part of loops.inc: runs of values that share a cell. A total stays in a register for a whole run,
 * where the loop over scalars would wait for each store before the next load. */

SPECIALIZED T(accumulator) * T(cell_of_run)(const strew_runs *r, int64_t run) {
  return (T(accumulator) *)(r->cells + (r->keys[run] - r->first_key) * r->cell_stride);
}

SPECIALIZED ACCUMULATOR T(with_value)(strew_combine combine, ACCUMULATOR total, const char *value) {
  return T(combine_one)(combine, total, WIDEN(*(const T(element) *)value));
}

SPECIALIZED ACCUMULATOR T(fold_in_order)(strew_combine combine, ACCUMULATOR total,
                                         const char *values, int64_t stride, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    total = T(with_value)(combine, total, values + i * stride);
    KEEP_SCALAR();
  }
  return total;
}

#ifdef IS_FLOAT
enum { T(HALF_LINE) = STREW_LINE_BYTES / 2 / sizeof(ACCUMULATOR) };

/* A float min or max takes a dozen cycles, so even half a line is worth vectors. It may meet a
 * value twice, which lets the last block overlap the one before. */
SPECIALIZED ACCUMULATOR T(short_extreme)(strew_combine combine, const T(element) * values,
                                         int64_t count) {
  enum { BLOCK = T(HALF_LINE) };
  ACCUMULATOR partials[BLOCK];
#pragma omp simd
  for (int j = 0; j < BLOCK; j++) partials[j] = WIDEN(values[count - BLOCK + j]);
  for (int64_t at = 0; at + BLOCK < count; at += BLOCK) {
    prefetch_near(values + at);
    T(meet_block)(combine, BLOCK, partials, values + at);
  }
#pragma omp simd
  for (int j = 0; j < BLOCK / 2; j++) {
    partials[j] = T(combine)(combine, partials[j], partials[j + BLOCK / 2]);
  }
#pragma GCC unroll 4
  for (int j = BLOCK / 2 - 1; j > 0; j--) {
    partials[j / 2] = T(combine_one)(combine, partials[j / 2], partials[j]);
  }
  return partials[0];
}
#endif

/* Takes packed values into a line of partial totals, which vector instructions advance together. */
SPECIALIZED ACCUMULATOR T(fold_in_any_order)(strew_combine combine, ACCUMULATOR total,
                                             const T(element) * values, int64_t count) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ACCUMULATOR) };
  int64_t at = 0;
#ifdef IS_FLOAT
  bool is_extreme = combine == STREW_COMBINE_MIN || combine == STREW_COMBINE_MAX;
  if (is_extreme && count >= T(HALF_LINE) && count < INT64_C(16) * LINE) {
    return T(combine_one)(combine, total, T(short_extreme)(combine, values, count));
  }
#endif
  if (count >= INT64_C(2) * LINE) {
    ACCUMULATOR partials[LINE];
    for (int j = 0; j < LINE; j++) partials[j] = WIDEN(values[j]);
    for (at = LINE; at + LINE <= count; at += LINE) {
      prefetch_near(values + at);
      T(meet_block)(combine, LINE, partials, values + at);
    }
    for (int j = 0; j < LINE; j++) {
      total = T(combine_one)(combine, total, partials[j]);
      KEEP_SCALAR();
    }
  }
  return T(fold_in_order)(combine, total, (const char *)(values + at), sizeof(ELEMENT), count - at);
}

#if defined(IS_FLOAT) || defined(IS_COMPLEX)
/* Advances four runs together for as long as the shortest lasts, and returns that length. Each
 * keeps its own order, and the other three fill the time that one addition takes. */
SPECIALIZED int64_t T(fold_side_by_side)(strew_combine combine, const strew_runs *r, int64_t run) {
  const int64_t *keys = r->keys + run, *starts = r->starts + run;
  bool are_distinct = keys[0] != keys[1] && keys[0] != keys[2] && keys[0] != keys[3] &&
                      keys[1] != keys[2] && keys[1] != keys[3] && keys[2] != keys[3];
  if (!are_distinct) return 0;
  int64_t count = strew_min(strew_min(starts[1] - starts[0], starts[2] - starts[1]),
                            strew_min(starts[3] - starts[2], starts[4] - starts[3]));
  int64_t stride = r->value_stride;
  const char *as = r->values + starts[0] * stride, *bs = r->values + starts[1] * stride;
  const char *cs = r->values + starts[2] * stride, *ds = r->values + starts[3] * stride;
  ACCUMULATOR a = *T(cell_of_run)(r, run), b = *T(cell_of_run)(r, run + 1);
  ACCUMULATOR c = *T(cell_of_run)(r, run + 2), d = *T(cell_of_run)(r, run + 3);
  for (int64_t i = 0; i < count; i++) {
    a = T(with_value)(combine, a, as + i * stride);
    b = T(with_value)(combine, b, bs + i * stride);
    c = T(with_value)(combine, c, cs + i * stride);
    d = T(with_value)(combine, d, ds + i * stride);
    KEEP_SCALAR();
  }
  *T(cell_of_run)(r, run) = a;
  *T(cell_of_run)(r, run + 1) = b;
  *T(cell_of_run)(r, run + 2) = c;
  *T(cell_of_run)(r, run + 3) = d;
  return count;
}
#endif

SPECIALIZED void T(runs_of)(strew_combine combine, strew_runs r) {
  bool takes_vectors = r.reorders && r.value_stride == sizeof(ELEMENT);
  int64_t done = 0;
  for (int64_t run = 0; run < r.count; run++) {
#if defined(IS_FLOAT) || defined(IS_COMPLEX)
    if (run % 4 == 0) {
      done = !takes_vectors && run + 4 <= r.count ? T(fold_side_by_side)(combine, &r, run) : 0;
    }
#endif
    T(accumulator) *cell = T(cell_of_run)(&r, run);
    const char *values = r.values + (r.starts[run] + done) * r.value_stride;
    int64_t count = r.starts[run + 1] - r.starts[run] - done;
    *cell = takes_vectors ? T(fold_in_any_order)(combine, *cell, (const T(element) *)values, count)
                          : T(fold_in_order)(combine, *cell, values, r.value_stride, count);
  }
}
