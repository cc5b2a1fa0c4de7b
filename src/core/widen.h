/* Reads one real element as a wider type, for the `dtype` option. This header is valid C++ and
 * CUDA. Where `dtype` is a constant, loops over these functions vectorise. */
#ifndef STREW_CORE_WIDEN_H
#define STREW_CORE_WIDEN_H

#include "core/arithmetic.h"

/* Each of the functions below takes the element's bytes as the low ones of `bits`. This one extends
 * them by their type's sign. */
STREW_INLINE uint64_t strew_widen_to_integer(strew_dtype dtype, uint64_t bits) {
  if (dtype == STREW_BOOL) return bits != 0;
  if (dtype == STREW_INT8) return (uint64_t)(int8_t)bits;
  if (dtype == STREW_INT16) return (uint64_t)(int16_t)bits;
  return dtype == STREW_INT32 ? (uint64_t)(int32_t)bits : bits;
}

STREW_INLINE strew_int128 strew_widen_to_int128(strew_dtype dtype, uint64_t bits) {
  if (dtype == STREW_UINT64) return bits;
  return (int64_t)strew_widen_to_integer(dtype, bits);
}

STREW_INLINE float strew_widen_to_float32(strew_dtype dtype, uint64_t bits) {
  if (dtype == STREW_FLOAT16) return strew_widen_float16((uint16_t)bits);
  if (dtype == STREW_BFLOAT16) return strew_widen_bfloat16((uint16_t)bits);
  return strew_bits_float((uint32_t)bits);
}

STREW_INLINE double strew_widen_to_float64(strew_dtype dtype, uint64_t bits) {
  if (dtype == STREW_FLOAT64) return strew_bits_double(bits);
  if (dtype == STREW_FLOAT16 || dtype == STREW_BFLOAT16 || dtype == STREW_FLOAT32) {
    return strew_widen_to_float32(dtype, bits);
  }
  if (dtype == STREW_UINT64) return (double)bits;
  int64_t integer = (int64_t)strew_widen_to_integer(dtype, bits);
  /* Few processors convert vectors of 64-bit integers. */
  return dtype == STREW_INT64 || dtype == STREW_UINT32 ? (double)integer : (double)(int32_t)integer;
}

#endif
