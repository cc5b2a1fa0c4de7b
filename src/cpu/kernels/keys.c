/* Loops that turn indices into keys. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/streams.h"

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
    follow_all(leads_for(index), index, count * stride);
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
  stream_leads leads = leads_for(keys);
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    follow(leads, keys + i);
    if (!line_is_in_range(keys + i, 0, extent)) return false;
  }
  while (i < count && (uint64_t)keys[i] < (uint64_t)extent) i++;
  return i == count;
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
    return;
  }
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    for (int j = 0; j < KEYS_PER_LINE; j += LANES) {
      lanes sum = load_lanes(keys + i + j) * (uint64_t)factor;
      sum = from ? sum + load_lanes(from + i + j) : sum + (uint64_t)origin;
      memcpy(sums + i + j, &sum, sizeof sum);
    }
  }
  for (; i < count; i++) sums[i] = (from ? from[i] : origin) + keys[i] * factor;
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

const strew_key_kernels PER_ISA(keys) = {load, are_plain, drop_strays, accumulate, summarize};
