/* How an index value becomes a position, shared by every back end. Valid C++ and CUDA. */
#ifndef STREW_CORE_INDEX_RULE_H
#define STREW_CORE_INDEX_RULE_H

#include "core/rule.h"

/* `bits` is the value, extended to 64 bits by its type's sign. Returns a position in [0, extent),
 * or -1 if the value is out of range under "raise" or "drop". */
STREW_RULE int64_t strew_resolve_index(uint64_t bits, bool is_signed, int64_t extent,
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
