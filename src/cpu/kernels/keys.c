/* Loops over indices, masks and keys. */
#include "cpu/kernels/common.h"

typedef int16_t any_int16 ANYWHERE;
typedef int32_t any_int32 ANYWHERE;
typedef int64_t any_int64 ANYWHERE;

SPECIALIZED int64_t read_index(strew_dtype dtype, const char *at) {
  switch (dtype) {
    case STREW_INT8:
      return *(const signed char *)at;
    case STREW_UINT8:
      return *(const unsigned char *)at;
    case STREW_INT16:
      return *(const any_int16 *)at;
    case STREW_UINT16:
      return (uint16_t) * (const any_int16 *)at;
    case STREW_INT32:
      return *(const any_int32 *)at;
    case STREW_UINT32:
      return (uint32_t) * (const any_int32 *)at;
    default:
      return *(const any_int64 *)at;
  }
}

/* Has its top bit set unless 0 <= key < extent; vectors lack a fast 64-bit comparison. */
SPECIALIZED uint64_t strays(int64_t key, int64_t extent) {
  return (uint64_t)key | ((uint64_t)extent - 1 - (uint64_t)key);
}

SPECIALIZED bool load_of(strew_dtype dtype, int64_t *restrict keys, const char *restrict index,
                         int64_t stride, int64_t count, int64_t extent) {
  uint64_t flags = 0;
  if (stride == strew_dtype_bytes(dtype)) {
#pragma omp simd reduction(| : flags)
    for (int64_t i = 0; i < count; i++) {
      keys[i] = read_index(dtype, index + i * strew_dtype_bytes(dtype));
      flags |= strays(keys[i], extent);
    }
  } else {
    for (int64_t i = 0; i < count; i++) {
      keys[i] = read_index(dtype, index + i * stride);
      flags |= strays(keys[i], extent);
      __asm__("");
    }
  }
  return flags >> 63 == 0;
}

static bool load(int64_t *keys, strew_dtype dtype, const char *index, int64_t stride, int64_t count,
                 int64_t extent) {
  switch (dtype) {
    case STREW_INT8:
      return load_of(STREW_INT8, keys, index, stride, count, extent);
    case STREW_UINT8:
      return load_of(STREW_UINT8, keys, index, stride, count, extent);
    case STREW_INT16:
      return load_of(STREW_INT16, keys, index, stride, count, extent);
    case STREW_UINT16:
      return load_of(STREW_UINT16, keys, index, stride, count, extent);
    case STREW_INT32:
      return load_of(STREW_INT32, keys, index, stride, count, extent);
    case STREW_UINT32:
      return load_of(STREW_UINT32, keys, index, stride, count, extent);
    default:
      return load_of(STREW_INT64, keys, index, stride, count, extent);
  }
}

static bool are_plain(const int64_t *keys, int64_t count, int64_t extent) {
  uint64_t flags = 0;
#pragma omp simd reduction(| : flags)
  for (int64_t i = 0; i < count; i++) flags |= strays(keys[i], extent);
  return flags >> 63 == 0;
}

static bool drop_strays(int64_t *keys, int64_t count, int64_t extent, int64_t turn) {
  int64_t any = 0;
#pragma omp simd reduction(| : any)
  for (int64_t i = 0; i < count; i++) {
    int64_t key = keys[i] + (turn & -(int64_t)((uint64_t)keys[i] >> 63));
    int64_t dropped = -(int64_t)(strays(key, extent) >> 63);
    keys[i] = key | dropped;
    any |= dropped;
  }
  return any != 0;
}

static void accumulate(int64_t *sums, const int64_t *from, int64_t origin, const int64_t *keys,
                       int64_t factor, int64_t count, bool has_drops) {
  if (has_drops) {
    for (int64_t i = 0; i < count; i++) {
      int64_t start = from ? from[i] : origin;
      sums[i] = (start + keys[i] * factor) | -(int64_t)((start | keys[i]) < 0);
    }
  } else if (!from) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) sums[i] = origin + keys[i] * factor;
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) sums[i] = from[i] + keys[i] * factor;
  }
}

static strew_key_bits summarize(const int64_t *keys, int64_t count) {
  int64_t all = -1, any = 0;
#pragma omp simd reduction(& : all) reduction(| : any)
  for (int64_t i = 0; i < count; i++) {
    all &= keys[i];
    any |= keys[i];
  }
  return (strew_key_bits){all, any};
}

static int64_t select_keys(int64_t *kept, int64_t *positions, const int64_t *keys, int64_t count,
                           int64_t first_key, int64_t key_count) {
  int64_t found = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t key = keys[i];
    kept[found] = key;
    positions[found] = i;
    found += (uint64_t)key - (uint64_t)first_key < (uint64_t)key_count;
  }
  return found;
}

static int64_t count_trues(const char *mask, int64_t stride, int64_t count) {
  enum { BLOCK = 192 }; /* whole vectors, and a count that fits in a byte */
  int64_t trues = 0, at = 0;
  for (; stride == 1 && at + BLOCK <= count; at += BLOCK) {
    uint8_t some = 0;
    for (int i = 0; i < BLOCK; i++) some += mask[at + i] != 0;
    trues += some;
  }
  for (; at < count; at++) trues += mask[at * stride] != 0;
  return trues;
}

/* Bit i is set if element i is true, for up to 64 elements. */
SPECIALIZED uint64_t truth_bits(const char *mask, int64_t stride, int64_t count) {
  uint64_t bits = 0;
#if defined(__SSE2__)
  if (stride == 1 && count == 64) {
    for (int at = 0; at < 64; at += 16) {
      __m128i bytes = _mm_loadu_si128((const __m128i_u *)(mask + at));
      bits |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << at;
    }
    return ~bits;
  }
#endif
  for (int64_t i = 0; i < count; i++) bits |= (uint64_t)(mask[i * stride] != 0) << i;
  return bits;
}

static int64_t list_trues(int64_t *keys, const char *mask, int64_t stride, int64_t count,
                          int64_t first_key, int64_t step) {
  int64_t found = 0;
  for (int64_t at = 0; at < count; at += 64) {
    uint64_t bits = truth_bits(mask + at * stride, stride, strew_min(count - at, 64));
    for (; bits; bits &= bits - 1) keys[found++] = first_key + (at + __builtin_ctzll(bits)) * step;
  }
  return found;
}

const strew_key_kernels PER_ISA(keys) = {load,      are_plain,   drop_strays, accumulate,
                                         summarize, select_keys, count_trues, list_trues};
