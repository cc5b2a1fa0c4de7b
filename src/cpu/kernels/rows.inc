/* Part of loops.inc: updates of a row each. */
#include "cpu/kernels/row_walk.h"

SPECIALIZED int64_t T(short_rows)(strew_combine combine, strew_updates u) {
  int64_t cell_bytes = u.width * (int64_t)sizeof(ACCUMULATOR);
  for (int64_t i = 0; i < u.count; i++) {
    prefetch_short_rows(&u, i, cell_bytes, u.width * (int64_t)sizeof(ELEMENT));
    if (!key_is_in_range(&u, i)) return i;
    char *values = values_of(&u, i);
    prefetch(values, u.value_lead);
    T(meet_short)(combine, cells_of(&u, i), values, u.width);
  }
  return u.count;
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
  return is_short ? T(short_rows)(combine, u) : T(long_rows)(combine, u);
}
