/* Prefetching, and copies of a few bytes. */
#ifndef STREW_CPU_KERNELS_MEMORY_H
#define STREW_CPU_KERNELS_MEMORY_H

#include "cpu/kernels/common.h"

enum { AHEAD_CELLS = 64 };

/* This fills only the second cache, which can wait for twice as many lines at once as the first.
 * Lines a power of two apart would also evict each other from the first. */
STREW_INLINE void prefetch(const void *base, int64_t offset) {
  __builtin_prefetch(strew_row_address(base, 1, offset), 0, 2);
}

/* This fills the first cache too, for a loop that takes one sequence a whole line at a time. */
STREW_INLINE void prefetch_near(const void *sequence) {
  __builtin_prefetch(strew_row_address(sequence, 1, STREW_LEAD_BYTES));
}

SPECIALIZED void prefetch_bytes(const void *start, int64_t bytes) {
  for (int64_t at = 0; at < bytes - 1; at += STREW_LINE_BYTES) prefetch(start, at);
  prefetch(start, bytes - 1);
}

/* How much of a row is worth prefetching. The processor follows the rest of a long one. */
static inline int64_t prefetched_bytes(int64_t width, int64_t step, int64_t element_bytes) {
  return step == element_bytes ? strew_min(width * element_bytes, STREW_LEAD_BYTES) : 1;
}

static inline int64_t rows_ahead(int64_t row_bytes) {
  return strew_clamp(INT64_C(2) * STREW_LEAD_BYTES / row_bytes, 2, AHEAD_CELLS);
}

/* Copies from `size` to twice `size` bytes, as two blocks that may overlap. */
SPECIALIZED void copy_ends(size_t size, char *restrict to, const char *restrict from,
                           int64_t bytes) {
  memcpy(to, from, size);
  memcpy(to + bytes - size, from + bytes - size, size);
}

/* Copies from 1 to 64 bytes. A call to memcpy would cost more than the copy does. */
SPECIALIZED void copy_short(char *restrict to, const char *restrict from, int64_t bytes) {
  if (bytes > 16) {
    if (bytes > 32) {
      copy_ends(32, to, from, bytes);
    } else {
      copy_ends(16, to, from, bytes);
    }
  } else if (bytes >= 8) {
    copy_ends(8, to, from, bytes);
  } else if (bytes >= 4) {
    copy_ends(4, to, from, bytes);
  } else if (bytes >= 2) {
    copy_ends(2, to, from, bytes);
  } else {
    *to = *from;
  }
}

/* Copies a line or more, and meanwhile prefetches as many bytes from one or two other places. */
SPECIALIZED void copy_lines(char *restrict to, const char *restrict from, int64_t bytes,
                            const char *next, const char *other_next) {
  int64_t last = bytes - STREW_LINE_BYTES;
  for (int64_t at = 0; at < last; at += STREW_LINE_BYTES) {
    if (next) prefetch(next, at);
    prefetch(other_next, at);
    memcpy(to + at, from + at, STREW_LINE_BYTES);
  }
  if (next) prefetch(next, last);
  prefetch(other_next, last);
  if ((uint64_t)(bytes - 1) % STREW_LINE_BYTES >= 32) memcpy(to + last, from + last, 32);
  memcpy(to + bytes - 32, from + bytes - 32, 32);
}

/* Bypassing the caches saves reading each line first. `to` and `bytes` are multiples of 4, and
 * pieces that are written one after another combine into whole lines. */
SPECIALIZED void copy_nontemporal(char *restrict to, const char *restrict from, int64_t bytes) {
  int64_t at = 0, head = bytes < 16 ? bytes : (int64_t)(-(uintptr_t)to % 16);
  for (; at < head; at += 4) store_nontemporal_4(to + at, from + at);
  if ((uintptr_t)to % 64 == 0) {
    for (; at + 64 <= bytes; at += 64) store_nontemporal_64(to + at, from + at);
  }
  for (; at + 16 <= bytes; at += 16) store_nontemporal_16(to + at, from + at);
  for (; at < bytes; at += 4) store_nontemporal_4(to + at, from + at);
}

/* Copies elements between any two strides. */
SPECIALIZED void copy_elements(size_t bytes, char *restrict to, int64_t to_step,
                               const char *restrict from, int64_t from_step, int64_t count) {
  int64_t i = 0, line = STREW_LINE_BYTES / (int64_t)bytes;
  if (from_step == 0 && to_step == (int64_t)bytes && count >= line) {
    char repeated[STREW_LINE_BYTES];
    for (size_t at = 0; at < sizeof repeated; at += bytes) memcpy(repeated + at, from, bytes);
    for (; i + line <= count; i += line) memcpy(to + (size_t)i * bytes, repeated, sizeof repeated);
  }
  for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++) memcpy(to + (i + j) * to_step, from + (i + j) * from_step, bytes);
    KEEP_SCALAR();
  }
  for (; i < count; i++) {
    memcpy(to + i * to_step, from + i * from_step, bytes);
    KEEP_SCALAR();
  }
}

#endif
