/* What the kernel sources share. Each is compiled once per instruction set. */
#ifndef STREW_CPU_KERNELS_COMMON_H
#define STREW_CPU_KERNELS_COMMON_H

#include <string.h>
#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "core/arithmetic.h"
#include "core/numbers.h"
#include "cpu/kernels/kernels.h"

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
/* The name of something that other files link to. */
#define PER_ISA(name) JOIN(JOIN(strew, name), STREW_KERNEL_ISA)

/* For types that address a caller's elements. */
#define ANYWHERE __attribute__((aligned(1), may_alias))

#define OP_BIT(op) (1U << STREW_OP_##op)
#define COPY_OPS (OP_BIT(ASSIGN) | OP_BIT(TAKE) | OP_BIT(STREAM))
#define RING_OPS (OP_BIT(ADD) | OP_BIT(MUL))
#define ORDER_OPS (OP_BIT(MIN) | OP_BIT(MAX))

#if defined(__AVX512F__)
enum { VECTOR_FLOATS = 16 };
#else
enum { VECTOR_FLOATS = 8 };
#endif

enum {
  AHEAD_BYTES = 2048, /* prefetches in flight: memory's latency times a core's bandwidth */
  AHEAD_CELLS = 32,
  AHEAD_PAGES = 48, /* a first touch this early has an address translated before its row is due */
  KEYS_PER_LINE = STREW_LINE_BYTES / sizeof(int64_t)
};

typedef enum update_form { FORM_SCALARS, FORM_ROWS, FORM_GRID } update_form;

/* Takes integers because the address may come from a key that has not been checked yet. */
SPECIALIZED void prefetch(const char *base, uint64_t row, int64_t stride) {
  __builtin_prefetch((const void *)((uintptr_t)base + row * (uint64_t)stride)); // NOLINT
}

/* Into the second cache only: lines a power of two apart would evict each other from the first. */
SPECIALIZED void prefetch_far(const char *base, uint64_t row, int64_t stride) {
  __builtin_prefetch((const void *)((uintptr_t)base + row * (uint64_t)stride), 0, 2); // NOLINT
}

SPECIALIZED void prefetch_row(const char *base, uint64_t row, int64_t stride, int64_t bytes) {
  uint64_t start = row * (uint64_t)stride;
  for (int64_t at = 0; at < bytes - 1; at += STREW_LINE_BYTES)
    prefetch(base, start + (uint64_t)at, 1);
  prefetch(base, start + (uint64_t)bytes - 1, 1);
}

/* How much of a row is worth prefetching. The hardware follows the rest of a long one. */
static inline int64_t prefetched_bytes(int64_t width, int64_t step, int64_t item_bytes) {
  return step == item_bytes ? strew_min(width * item_bytes, AHEAD_BYTES) : 1;
}

static inline int64_t rows_ahead(int64_t row_bytes) {
  return strew_clamp(INT64_C(2) * AHEAD_BYTES / row_bytes, 2, AHEAD_CELLS);
}

/* Inline, because a call to memcpy costs more than a short row does. */
SPECIALIZED void copy_bytes(char *restrict to, const char *restrict from, int64_t bytes) {
  enum { CALL_PAYS_FROM = 512 };
  if (bytes >= CALL_PAYS_FROM || bytes < 4) {
    memcpy(to, from, (size_t)bytes);
  } else if (bytes >= 16) {
    for (int64_t at = 0; at < bytes - 16; at += 16) {
      memcpy(to + at, from + at, 16);
      __asm__(""); /* or compilers turn the loop back into a call */
    }
    memcpy(to + bytes - 16, from + bytes - 16, 16);
  } else if (bytes >= 8) {
    memcpy(to, from, 8);
    memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else {
    memcpy(to, from, 4);
    memcpy(to + bytes - 4, from + bytes - 4, 4);
  }
}

/* Writes a whole, aligned line past the caches. */
SPECIALIZED void stream_line(char *restrict to, const char *restrict from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__SSE2__)
  for (int at = 0; at < STREW_LINE_BYTES; at += 16) {
    _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i_u *)(from + at)));
  }
#else
  memcpy(to, from, STREW_LINE_BYTES);
#endif
}

/* Writes past the caches, which saves reading each line first. `to` and `bytes` are multiples of
 * 4. Pieces written one after another combine into whole lines. */
SPECIALIZED void stream_bytes(char *restrict to, const char *restrict from, int64_t bytes) {
#if defined(__SSE2__)
  int64_t at = 0, head = bytes < 16 ? bytes : (int64_t)(-(uintptr_t)to % 16);
  int word;
  for (; at < head; at += 4) {
    memcpy(&word, from + at, 4);
    _mm_stream_si32((int *)(to + at), word);
  }
  if ((uintptr_t)to % STREW_LINE_BYTES == 0) {
    for (; at + STREW_LINE_BYTES <= bytes; at += STREW_LINE_BYTES) stream_line(to + at, from + at);
  }
  for (; at + 16 <= bytes; at += 16) {
    _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i_u *)(from + at)));
  }
  for (; at < bytes; at += 4) {
    memcpy(&word, from + at, 4);
    _mm_stream_si32((int *)(to + at), word);
  }
#else
  copy_bytes(to, from, bytes);
#endif
}

#endif
