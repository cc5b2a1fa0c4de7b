/* Widens values that a tally cannot take as they lie. */
#include "core/widen.h"

#include "cpu/kernels/memory.h"

SPECIALIZED uint64_t bits_at(const char *element, int64_t bytes) {
  if (bytes == 1) return (uint8_t)*element;
  if (bytes == 2) return *(const unaligned_uint16 *)element;
  return bytes == 4 ? *(const unaligned_uint32 *)element : *(const unaligned_uint64 *)element;
}

SPECIALIZED void widen_one(char *to, int64_t i, strew_accumulator accumulator, strew_dtype dtype,
                           uint64_t bits) {
  if (accumulator == STREW_IN_FLOAT32) {
    ((unaligned_uint32 *)to)[i] = strew_float_bits(strew_widen_to_float32(dtype, bits));
  } else if (accumulator == STREW_IN_FLOAT64) {
    ((unaligned_uint64 *)to)[i] = strew_double_bits(strew_widen_to_float64(dtype, bits));
  } else if (accumulator == STREW_IN_INT128) {
    strew_int128 wide = strew_widen_to_int128(dtype, bits);
    memcpy(to + i * (int64_t)sizeof wide, &wide, sizeof wide);
  } else {
    ((unaligned_uint64 *)to)[i] = strew_widen_to_integer(dtype, bits);
  }
}

SPECIALIZED void widen_to(char *restrict to, strew_accumulator accumulator,
                          const char *restrict from, strew_dtype dtype, int64_t bytes,
                          int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    widen_one(to, i, accumulator, dtype, bits_at(from + i * bytes, bytes));
  }
}

/* `narrow` is the one other accumulator that this type is often widened to. */
SPECIALIZED void widen_from(char *to, strew_accumulator accumulator, const char *from,
                            strew_dtype dtype, int64_t count, int64_t bytes,
                            strew_accumulator narrow) {
  if (accumulator == STREW_IN_FLOAT64) {
    widen_to(to, STREW_IN_FLOAT64, from, dtype, bytes, count);
  } else {
    widen_to(to, narrow, from, dtype, bytes, count);
  }
}

void PER_ISA(widen)(char *accumulators, strew_accumulator accumulator, const char *elements,
                    strew_dtype dtype, int64_t count) {
#define WIDEN_FROM(type, bytes, narrow) \
  if (dtype == (type)) widen_from(accumulators, accumulator, elements, type, count, bytes, narrow)
  if (accumulator == STREW_IN_INT128) {
    for (int64_t i = 0, bytes = strew_dtype_bytes(dtype); i < count; i++) {
      widen_one(accumulators, i, STREW_IN_INT128, dtype, bits_at(elements + i * bytes, bytes));
    }
    return;
  }
  WIDEN_FROM(STREW_BOOL, 1, STREW_IN_INT64);
  WIDEN_FROM(STREW_INT8, 1, STREW_IN_INT64);
  WIDEN_FROM(STREW_INT16, 2, STREW_IN_INT64);
  WIDEN_FROM(STREW_INT32, 4, STREW_IN_INT64);
  WIDEN_FROM(STREW_INT64, 8, STREW_IN_INT64);
  WIDEN_FROM(STREW_UINT8, 1, STREW_IN_INT64);
  WIDEN_FROM(STREW_UINT16, 2, STREW_IN_INT64);
  WIDEN_FROM(STREW_UINT32, 4, STREW_IN_INT64);
  WIDEN_FROM(STREW_UINT64, 8, STREW_IN_INT64);
  WIDEN_FROM(STREW_FLOAT16, 2, STREW_IN_FLOAT32);
  WIDEN_FROM(STREW_BFLOAT16, 2, STREW_IN_FLOAT32);
  WIDEN_FROM(STREW_FLOAT32, 4, STREW_IN_FLOAT32);
#undef WIDEN_FROM
}
