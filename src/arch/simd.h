/* The vector operations that C cannot spell, for the instruction set being compiled. Each has a
 * portable form, so a new processor needs only overrides. */
#ifndef STREW_ARCH_SIMD_H
#define STREW_ARCH_SIMD_H

#include <string.h>
#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "core/arithmetic.h"

/* ---- Vectors of keys ---- */

#if defined(__AVX512F__)
enum { VECTOR_KEYS = 8 };
#elif defined(__AVX2__)
enum { VECTOR_KEYS = 4 };
#else
enum { VECTOR_KEYS = 1 };
#endif

typedef uint64_t key_vector __attribute__((vector_size(VECTOR_KEYS * sizeof(uint64_t))));

STREW_INLINE key_vector load_keys(const int64_t *keys) {
  key_vector x;
  memcpy(&x, keys, sizeof x);
  return x;
}

/* Returns the top bit of each key. */
STREW_INLINE unsigned sign_bits(key_vector x) {
#if defined(__AVX512F__)
  return _mm512_movepi64_mask((__m512i)x);
#elif defined(__AVX2__)
  return (unsigned)_mm256_movemask_pd((__m256d)x);
#else
  return (unsigned)(x[0] >> 63);
#endif
}

/* Multiplies numbers below 2^32, which takes one instruction where a full product takes several. */
STREW_INLINE key_vector multiply_short_keys(key_vector x, uint64_t factor) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return (key_vector)_mm256_mul_epu32((__m256i)x, _mm256_set1_epi64x((int64_t)factor));
#else
  return x * factor;
#endif
}

/* Writes a whole vector, with the keys that have a bit at its front. Returns how many they are. */
STREW_INLINE int store_chosen(int64_t *to, key_vector x, unsigned bits) {
#if defined(__AVX512F__)
  x = (key_vector)_mm512_mask_compress_epi64((__m512i)x, (__mmask8)bits, (__m512i)x);
#elif defined(__AVX2__)
  // clang-format off
  static const _Alignas(32) int32_t words[16][8] = {
      {0},          {0, 1},             {2, 3},             {0, 1, 2, 3},
      {4, 5},       {0, 1, 4, 5},       {2, 3, 4, 5},       {0, 1, 2, 3, 4, 5},
      {6, 7},       {0, 1, 6, 7},       {2, 3, 6, 7},       {0, 1, 2, 3, 6, 7},
      {4, 5, 6, 7}, {0, 1, 4, 5, 6, 7}, {2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4, 5, 6, 7}};
  // clang-format on
  x = (key_vector)_mm256_permutevar8x32_epi32((__m256i)x, *(const __m256i *)words[bits]);
#endif
  memcpy(to, &x, sizeof x);
  return VECTOR_KEYS == 1 ? (int)bits : __builtin_popcount(bits);
}

/* Bit i is set if byte i of these 64 is not zero. */
STREW_INLINE uint64_t nonzero_bits(const char *bytes) {
  uint64_t zeros = 0;
#if defined(__SSE2__)
  for (int at = 0; at < 64; at += 16) {
    __m128i some = _mm_loadu_si128((const __m128i_u *)(bytes + at));
    zeros |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_setzero_si128())) << at;
  }
#else
  for (int at = 0; at < 64; at++) zeros |= (uint64_t)(bytes[at] == 0) << at;
#endif
  return ~zeros;
}

/* ---- Stores that bypass the caches. Each needs `to` aligned to its size. ---- */

STREW_INLINE void store_nontemporal_4(char *to, const char *from) {
#if defined(__SSE2__)
  int word;
  memcpy(&word, from, sizeof word);
  _mm_stream_si32((int *)to, word);
#else
  memcpy(to, from, 4);
#endif
}

STREW_INLINE void store_nontemporal_16(char *to, const char *from) {
#if defined(__SSE2__)
  _mm_stream_si128((__m128i *)to, _mm_loadu_si128((const __m128i_u *)from));
#else
  memcpy(to, from, 16);
#endif
}

STREW_INLINE void store_nontemporal_64(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  _mm256_stream_si256((__m256i *)to, _mm256_loadu_si256((const __m256i_u *)from));
  _mm256_stream_si256((__m256i *)to + 1, _mm256_loadu_si256((const __m256i_u *)from + 1));
#else
  for (int at = 0; at < 64; at += 16) store_nontemporal_16(to + at, from + at);
#endif
}

/* ---- The min and max of one float ----
 *
 * These are the functions of core/arithmetic.h, which compilers would move to integer registers. */

STREW_INLINE float extreme_float32(bool largest, float a, float b) {
#if defined(__SSE2__)
  __m128 x = _mm_set_ss(a), y = _mm_set_ss(b), sign = _mm_set1_ps(-0.0F);
  if (!largest) return _mm_cvtss_f32(_mm_or_ps(_mm_min_ps(x, y), _mm_min_ps(y, x)));
  __m128 p = _mm_max_ps(x, y), q = _mm_max_ps(y, x);
  return _mm_cvtss_f32(_mm_xor_ps(_mm_or_ps(p, q), _mm_and_ps(_mm_xor_ps(p, q), sign)));
#else
  return largest ? strew_max_float32(a, b) : strew_min_float32(a, b);
#endif
}

STREW_INLINE double extreme_float64(bool largest, double a, double b) {
#if defined(__SSE2__)
  __m128d x = _mm_set_sd(a), y = _mm_set_sd(b), sign = _mm_set1_pd(-0.0);
  if (!largest) return _mm_cvtsd_f64(_mm_or_pd(_mm_min_pd(x, y), _mm_min_pd(y, x)));
  __m128d p = _mm_max_pd(x, y), q = _mm_max_pd(y, x);
  return _mm_cvtsd_f64(_mm_xor_pd(_mm_or_pd(p, q), _mm_and_pd(_mm_xor_pd(p, q), sign)));
#else
  return largest ? strew_max_float64(a, b) : strew_min_float64(a, b);
#endif
}

/* ---- `result` with a count of 1, or if `x` is NaN `otherwise` with a count of 0 ----
 *
 * Compilers would make a branch of this. */

STREW_INLINE float unless_nan_float32(float x, float result, float otherwise, int64_t *count) {
#if defined(__SSE2__)
  __m128 is_number = _mm_cmpord_ps(_mm_set1_ps(x), _mm_set1_ps(x));
  *count = -(int64_t)_mm_cvtsi128_si32(_mm_castps_si128(is_number));
  return _mm_cvtss_f32(_mm_or_ps(_mm_and_ps(is_number, _mm_set1_ps(result)),
                                 _mm_andnot_ps(is_number, _mm_set_ss(otherwise))));
#else
  *count = x == x;
  return x == x ? result : otherwise;
#endif
}

STREW_INLINE double unless_nan_float64(double x, double result, double otherwise, int64_t *count) {
#if defined(__SSE2__)
  __m128d is_number = _mm_cmpord_pd(_mm_set1_pd(x), _mm_set1_pd(x));
  *count = -(int64_t)((__m128i)is_number)[0];
  return _mm_cvtsd_f64(_mm_or_pd(_mm_and_pd(is_number, _mm_set1_pd(result)),
                                 _mm_andnot_pd(is_number, _mm_set_sd(otherwise))));
#else
  *count = x == x;
  return x == x ? result : otherwise;
#endif
}

/* ---- Halves. A `count` is a constant: 4, 8 or VECTOR_FLOATS. ---- */

#if defined(__AVX512F__)
enum { VECTOR_FLOATS = 16 };
#else
enum { VECTOR_FLOATS = 8 };
#endif

typedef uint16_t unaligned_half __attribute__((aligned(1), may_alias));
typedef float aliasing_float __attribute__((may_alias));

STREW_INLINE float widen_float16(uint16_t half) {
#if defined(__F16C__)
  return _cvtsh_ss(half);
#else
  return strew_widen_float16(half);
#endif
}

STREW_INLINE void widen_float16s(int count, aliasing_float *to, const unaligned_half *from) {
#if defined(__F16C__)
#if defined(__AVX512F__)
  if (count == 16) _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)));
#endif
  if (count == 8) _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)));
  if (count == 4) _mm_storeu_ps(to, _mm_cvtph_ps(_mm_loadl_epi64((const void *)from)));
#else
#pragma omp simd
  for (int i = 0; i < count; i++) to[i] = strew_widen_float16(from[i]);
#endif
}

STREW_INLINE void widen_bfloat16s(int count, aliasing_float *to, const unaligned_half *from) {
#if defined(__AVX2__)
#if defined(__AVX512F__)
  if (count == 16) {
    __m512i wide = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
    _mm512_storeu_si512(to, _mm512_slli_epi32(wide, 16));
  }
#endif
  if (count == 8) {
    __m256i wide = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
    _mm256_storeu_si256((void *)to, _mm256_slli_epi32(wide, 16));
  }
  if (count == 4) {
    __m128i wide = _mm_cvtepu16_epi32(_mm_loadl_epi64((const void *)from));
    _mm_storeu_si128((void *)to, _mm_slli_epi32(wide, 16));
  }
#else
#pragma omp simd
  for (int i = 0; i < count; i++) to[i] = strew_widen_bfloat16(from[i]);
#endif
}

STREW_INLINE void narrow_8_float16s(unaligned_half *to, const aliasing_float *from) {
#if defined(__F16C__)
  _mm_storeu_si128((void *)to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
#else
#pragma omp simd
  for (int i = 0; i < 8; i++) to[i] = strew_narrow_float16(from[i]);
#endif
}

#endif
