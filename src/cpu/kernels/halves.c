/* float16 and bfloat16, which accumulate in float32. */
#include "cpu/kernels/real_rules.h"

#if defined(__F16C__)
SPECIALIZED float widen_one(uint16_t half) { return _cvtsh_ss(half); }

SPECIALIZED uint16_t narrow_one(float x) {
  return (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(x), _MM_FROUND_TO_NEAREST_INT));
}

SPECIALIZED void widen_vector(int count, void *to, const void *from) {
#if defined(__AVX512F__)
  if (count == 16) _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256(from)));
#endif
  if (count == 8) _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(from)));
  if (count == 4) _mm_storeu_ps(to, _mm_cvtph_ps(_mm_loadl_epi64(from)));
}

SPECIALIZED void narrow_vector(int count, void *to, const void *from) {
  enum { NEAREST = _MM_FROUND_TO_NEAREST_INT };
#if defined(__AVX512F__)
  if (count == 16) _mm256_storeu_si256(to, _mm512_cvtps_ph(_mm512_loadu_ps(from), NEAREST));
#endif
  if (count == 8) _mm_storeu_si128(to, _mm256_cvtps_ph(_mm256_loadu_ps(from), NEAREST));
}

SPECIALIZED void widen_brain_vector(int count, void *to, const void *from) {
#if defined(__AVX512F__)
  if (count == 16)
    _mm512_storeu_si512(to, _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16));
#endif
  if (count == 8)
    _mm256_storeu_si256(to, _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16));
  if (count == 4)
    _mm_storeu_si128(to, _mm_slli_epi32(_mm_cvtepu16_epi32(_mm_loadl_epi64(from)), 16));
}

#define WIDEN widen_one
#define NARROW narrow_one
#define WIDEN_VECTOR widen_vector
#define NARROW_VECTOR narrow_vector
#else
#define WIDEN strew_widen_float16
#define NARROW strew_narrow_float16
#endif

#define TYPE float16
#define STORED uint16_t
#define HELD float
#define OPS (RING_OPS | ORDER_OPS)
#define COMBINE combine_float
#define COMBINE_ONE combine_one_float
#define IDENTITY neutral_float
#define MEAN mean_float
#define IS_NAN isnan
#include "cpu/kernels/typed.inc"

#if defined(__F16C__)
#define WIDEN_VECTOR widen_brain_vector
#endif

#define TYPE bfloat16
#define STORED uint16_t
#define HELD float
#define OPS (RING_OPS | ORDER_OPS)
#define COMBINE combine_float
#define COMBINE_ONE combine_one_float
#define IDENTITY neutral_float
#define MEAN mean_float
#define IS_NAN isnan
#define WIDEN strew_widen_bfloat16
#define NARROW strew_narrow_bfloat16
#include "cpu/kernels/typed.inc"
