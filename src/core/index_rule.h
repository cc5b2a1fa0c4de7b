/* How an index value becomes a position, shared by every back end. Valid C++ and CUDA. */
#ifndef STREW_CORE_INDEX_RULE_H
#define STREW_CORE_INDEX_RULE_H

#include <string.h>

#include "core/dtype.h"
#include "core/portable.h"

/* One value of an index in host memory, extended to 64 bits by its type's sign. */
static inline uint64_t strew_load_index(const char *at, strew_dtype dtype) {
  int spare_bits = 64 - 8 * (int)strew_dtype_bytes(dtype);
  uint64_t bits = 0;
  memcpy(&bits, at, (size_t)strew_dtype_bytes(dtype)); /* Every target is little-endian. */
  return strew_is_signed(dtype) ? (uint64_t)((int64_t)(bits << spare_bits) >> spare_bits) : bits;
}

/* `bits` is the value, extended to 64 bits by its type's sign. Returns a position in [0, extent),
 * or -1 if the value is out of range under "raise" or "drop". */
STREW_INLINE int64_t strew_resolve_index(uint64_t bits, bool is_signed, int64_t extent,
                                         strew_bounds bounds, bool allow_negative) {
  bool negative = is_signed && (int64_t)bits < 0;
  uint64_t position = bits + (negative && allow_negative ? (uint64_t)extent : 0);
  if (position < (uint64_t)extent) return (int64_t)position;
  if (bounds == STREW_BOUNDS_CLIP) return negative ? 0 : extent - 1;
  if (bounds != STREW_BOUNDS_WRAP) return -1;
  if (!negative) return (int64_t)(bits % (uint64_t)extent);
  return extent - 1 - (int64_t)(~bits % (uint64_t)extent);
}

#endif
