/* Finds the rows of each update, and prefetches those of later ones. The loops over rows of every
 * type share this. */
#ifndef STREW_CPU_KERNELS_ROW_WALK_H
#define STREW_CPU_KERNELS_ROW_WALK_H

#include "cpu/kernels/memory.h"

STREW_INLINE bool key_is_in_range(const strew_updates *u, int64_t i) {
  return !is_outside((uint64_t)u->keys[i] - (uint64_t)u->first_key, u->key_count);
}

STREW_INLINE char *cells_of(const strew_updates *u, int64_t i) {
  uint64_t key = (uint64_t)u->keys[i] - (uint64_t)u->first_key;
  return (char *)strew_row_address(u->cells.at, key, u->cells.stride);
}

STREW_INLINE char *values_of(const strew_updates *u, int64_t i) {
  return u->values.at + (u->positions ? u->positions[i] : i) * u->values.stride;
}

/* A loop prefetches some updates in advance, so the first few need a start of their own. */
static inline void prefetch_first_rows(const strew_updates *u, int64_t cell_size,
                                       int64_t value_size) {
  int64_t cell_bytes = prefetched_bytes(u->width, u->cells.step, cell_size);
  int64_t value_bytes = prefetched_bytes(u->width, u->values.step, value_size);
  bool values_are_far = u->positions && (u->scattered || cell_bytes >= STREW_LINE_BYTES);
  if (!u->far && !values_are_far) return;
  for (int64_t i = 0, end = strew_min(rows_ahead(cell_bytes), u->count); i < end; i++) {
    if (u->far) prefetch_bytes(cells_of(u, i), cell_bytes);
    if (values_are_far) prefetch_bytes(values_of(u, i), value_bytes);
  }
}

/* Prefetches for rows of at most a line, or for the start of strided ones. */
STREW_INLINE void prefetch_short_rows(const strew_updates *u, int64_t i, int64_t cell_bytes,
                                      int64_t value_bytes) {
  if ((u->far | u->scattered) && i + AHEAD_CELLS < u->count) {
    if (u->far) {
      prefetch(cells_of(u, i + AHEAD_CELLS), 0);
      prefetch(cells_of(u, i + AHEAD_CELLS), cell_bytes - 1);
    }
    if (u->scattered) {
      prefetch(values_of(u, i + AHEAD_CELLS), 0);
      prefetch(values_of(u, i + AHEAD_CELLS), value_bytes - 1);
    }
  }
}

/* What to prefetch while the long rows of one update meet. */
typedef struct next_rows {
  const char *cells, *values;
} next_rows;

STREW_INLINE next_rows next_long_rows(const strew_updates *u, int64_t i, int64_t ahead,
                                      int64_t cell_bytes, int64_t value_bytes) {
  next_rows next = {cells_of(u, i), strew_row_address(values_of(u, i), 1, u->value_lead)};
  if (cell_bytes > INT64_C(2) * STREW_LEAD_BYTES) {
    /* The rest of so long a row lies far enough ahead. */
    next.cells = strew_row_address(next.cells, 1, STREW_LEAD_BYTES);
    return next;
  }
  int64_t later = strew_min(i + ahead, u->count - 1);
  /* A row that starts inside a line ends in one more than its length alone would need. */
  if (u->far) {
    next.cells = cells_of(u, later);
    prefetch(next.cells, cell_bytes - 1);
  }
  if (u->positions) {
    next.values = values_of(u, later);
    prefetch(next.values, value_bytes - 1);
  }
  return next;
}

#endif
