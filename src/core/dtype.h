/* Facts about the data types. */
#ifndef STREW_CORE_DTYPE_H
#define STREW_CORE_DTYPE_H

#include "strew.h"

enum { STREW_MAX_ITEM_BYTES = 16, STREW_REDUCTIONS = STREW_MEAN + 1 };

static inline int64_t strew_dtype_bytes(strew_dtype dtype) {
  static const int8_t bytes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16, 1, 2, 4, 8, 16};
  return bytes[dtype];
}

static inline bool strew_is_signed(strew_dtype dtype) {
  return dtype >= STREW_INT8 && dtype <= STREW_INT64;
}

static inline bool strew_is_integer(strew_dtype dtype) {
  return dtype >= STREW_INT8 && dtype <= STREW_UINT64;
}

static inline bool strew_is_half(strew_dtype dtype) {
  return dtype == STREW_FLOAT16 || dtype == STREW_BFLOAT16;
}

static inline bool strew_is_complex(strew_dtype dtype) {
  return dtype == STREW_COMPLEX64 || dtype == STREW_COMPLEX128;
}

static inline bool strew_is_opaque(strew_dtype dtype) { return dtype >= STREW_BITS8; }

const char *strew_dtype_name(strew_dtype dtype);

#endif
