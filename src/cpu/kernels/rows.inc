/* Part of loops.inc: updates of a row each. */
#include "cpu/kernels/row_walk.h"

SPECIALIZED int64_t T(short_rows)(strew_combine combine, strew_updates u, int64_t first) {
  int64_t cell_bytes = u.width * (int64_t)sizeof(ACCUMULATOR);
  for (int64_t i = first; i < u.count; i++) {
    prefetch_short_rows(&u, i, cell_bytes, u.width * (int64_t)sizeof(ELEMENT));
    if (!key_is_in_range(&u, i)) return i;
    char *values = values_of(&u, i);
    prefetch(values, u.value_lead);
    T(meet_short)(combine, cells_of(&u, i), values, u.width);
  }
  return u.count;
}

/* With `width` a constant, a row of packed cells and values takes few more instructions than a
 * scalar. Returns how many rows it took. */
SPECIALIZED int64_t T(rows_of_width)(strew_combine combine, int width, strew_updates u) {
  enum { ROWS = 4 };
  int64_t cell_bytes = width * (int64_t)sizeof(ACCUMULATOR);
  int64_t value_bytes = width * (int64_t)sizeof(ELEMENT), i = 0;
  for (; i + ROWS <= u.count; i += ROWS) {
    char *values = u.values.at + i * value_bytes;
    prefetch(u.keys + i, u.key_lead);
    for (int at = 0; at < ROWS * value_bytes; at += STREW_LINE_BYTES) {
      prefetch(values + at, u.value_lead);
    }
#pragma GCC unroll 4
    for (int j = 0; j < ROWS; j++) {
      uint64_t row = (uint64_t)u.keys[i + j] - (uint64_t)u.first_key;
      if (is_outside(row, u.key_count)) return i + j;
      char *cells = (char *)strew_row_address(u.cells.at, row, cell_bytes);
      T(meet_short)(combine, cells, values + j * value_bytes, width);
    }
  }
  return i;
}

/* Points, pairs and colours are summed and copied often enough to have loops of their own. */
SPECIALIZED int64_t T(tiny_rows)(strew_combine combine, strew_updates u) {
#ifndef IS_RARE
  if ((combine == STREW_COMBINE_SUM || combine == STREW_COMBINE_LAST) && !u.far && !u.positions &&
      u.cells.stride == u.width * (int64_t)sizeof(ACCUMULATOR) &&
      u.values.stride == u.width * (int64_t)sizeof(ELEMENT)) {
    if (u.width == 2) return T(rows_of_width)(combine, 2, u);
    if (u.width == 3) return T(rows_of_width)(combine, 3, u);
    if (u.width == 4) return T(rows_of_width)(combine, 4, u);
  }
#endif
  (void)combine, (void)u;
  return 0;
}

SPECIALIZED int64_t T(long_rows)(strew_combine combine, strew_updates u) {
  int64_t cell_bytes = u.width * (int64_t)sizeof(ACCUMULATOR), ahead = rows_ahead(cell_bytes);
  int64_t value_bytes = u.width * (int64_t)sizeof(ELEMENT);
  if (!u.far && !u.positions) {
    /* With the cells cached, working out what to prefetch would cost a short row a third. */
    for (int64_t i = 0; i < u.count; i++) {
      if (!key_is_in_range(&u, i)) return i;
      char *values = values_of(&u, i);
      const char *next = strew_row_address(values, 1, u.value_lead);
      T(meet_long)(combine, cells_of(&u, i), values, u.width, NULL, next);
    }
    return u.count;
  }
  for (int64_t i = 0; i < u.count; i++) {
    if (!key_is_in_range(&u, i)) return i;
    next_rows next = next_long_rows(&u, i, ahead, cell_bytes, value_bytes);
    T(meet_long)(combine, cells_of(&u, i), values_of(&u, i), u.width, next.cells, next.values);
  }
  return u.count;
}

SPECIALIZED int64_t T(strided_rows)(strew_combine combine, strew_updates u) {
  for (int64_t i = 0; i < u.count; i++) {
    prefetch_short_rows(&u, i, 1, 1);
    if (!key_is_in_range(&u, i)) return i;
    char *cells = cells_of(&u, i);
    T(meet_strided)(combine, cells, u.cells.step, values_of(&u, i), u.values.step, u.width);
  }
  return u.count;
}

#ifdef GATHERS
static int64_t T(nontemporal_rows)(strew_updates u) {
  int64_t bytes = u.width * (int64_t)sizeof(ELEMENT), ahead = rows_ahead(bytes);
  for (int64_t i = 0; i < u.count; i++) {
    if (u.far && i + ahead < u.count) {
      prefetch_bytes(cells_of(&u, i + ahead), strew_min(bytes, STREW_LEAD_BYTES));
    }
    if (!key_is_in_range(&u, i)) return i;
    assert(bytes % 4 == 0 && (uintptr_t)values_of(&u, i) % 4 == 0);
    copy_nontemporal(values_of(&u, i), cells_of(&u, i), bytes);
  }
  return u.count;
}
#endif

SPECIALIZED int64_t T(rows_of)(strew_combine combine, strew_updates u) {
  if (u.cells.step != sizeof(ACCUMULATOR) || u.values.step != sizeof(ELEMENT)) {
    return T(strided_rows)(combine, u);
  }
#ifdef GATHERS
  if (u.nontemporal) return T(nontemporal_rows)(u);
#endif
  bool is_short = u.width * (int64_t)sizeof(ACCUMULATOR) < STREW_LINE_BYTES;
  if (!is_short) return T(long_rows)(combine, u);
  return T(short_rows)(combine, u, T(tiny_rows)(combine, u));
}
