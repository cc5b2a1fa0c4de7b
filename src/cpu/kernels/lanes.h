/* Keys a vector at a time. */
#ifndef STREW_CPU_KERNELS_LANES_H
#define STREW_CPU_KERNELS_LANES_H

#include "cpu/kernels/common.h"

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX2__)
enum { LANES = 4 };
#else
enum { LANES = 1 };
#endif

typedef uint64_t lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));

/* A bit for each lane that is below `limit`. */
SPECIALIZED unsigned bits_below(lanes x, uint64_t limit) {
#if defined(__AVX512F__)
  return _mm512_cmplt_epu64_mask((__m512i)x, _mm512_set1_epi64((int64_t)limit));
#elif defined(__AVX2__)
  return (unsigned)_mm256_movemask_pd((__m256d)(x < limit));
#else
  return x[0] < limit;
#endif
}

SPECIALIZED lanes load_lanes(const int64_t *keys) {
  lanes x;
  memcpy(&x, keys, sizeof x);
  return x;
}

/* Whether a line of keys lies in [first_key, first_key + key_count). */
SPECIALIZED bool line_is_in_range(const int64_t *keys, int64_t first_key, int64_t key_count) {
#if defined(__AVX512F__)
  return bits_below(load_lanes(keys) - (uint64_t)first_key, (uint64_t)key_count) == 0xFF;
#elif defined(__AVX2__)
  lanes a = load_lanes(keys) - (uint64_t)first_key,
        b = load_lanes(keys + LANES) - (uint64_t)first_key;
  uint64_t last = (uint64_t)key_count - 1;
  return _mm256_movemask_pd((__m256d)(a | b | (last - a) | (last - b))) == 0;
#else
#pragma GCC unroll 8
  for (int j = 0; j < KEYS_PER_LINE; j++) {
    if ((uint64_t)keys[j] - (uint64_t)first_key >= (uint64_t)key_count) return false;
  }
  return true;
#endif
}

#endif
