/* Loops that turn indices into keys. */
#include "core/index_rule.h"
#include "cpu/kernels/memory.h"

SPECIALIZED int64_t read_index(size_t bytes, bool is_signed, const char *at) {
  if (bytes == 1) return is_signed ? *(const signed char *)at : *(const unsigned char *)at;
  if (bytes == 2) {
    uint16_t bits = *(const unaligned_uint16 *)at;
    return is_signed ? (int64_t)(int16_t)bits : (int64_t)bits;
  }
  if (bytes == 4) {
    uint32_t bits = *(const unaligned_uint32 *)at;
    return is_signed ? (int64_t)(int32_t)bits : (int64_t)bits;
  }
  uint64_t bits = *(const unaligned_uint64 *)at;
  return (int64_t)bits;
}

/* Has its top bit set unless 0 <= key < extent. */
STREW_INLINE uint64_t range_flag(int64_t key, int64_t extent) {
  return (uint64_t)key | ((uint64_t)extent - 1 - (uint64_t)key);
}

static bool are_in_range_of(const int64_t *keys, int64_t count, int64_t extent, int64_t lead) {
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    prefetch(keys + i, lead);
    key_vector flags = {0};
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += VECTOR_KEYS) {
      flags |= out_of_range(load_keys(keys + i + j), extent);
    }
    if (sign_bits(flags)) return false;
  }
  while (i < count && (uint64_t)keys[i] < (uint64_t)extent) i++;
  return i == count;
}

static bool are_in_range(const int64_t *keys, int64_t count, int64_t extent) {
  return are_in_range_of(keys, count, extent, STREW_LEAD_BYTES);
}

SPECIALIZED bool load_of(size_t bytes, bool is_signed, int64_t *restrict keys,
                         const char *restrict index, strew_offsets offsets, int64_t count,
                         int64_t extent) {
  if (offsets.list) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      keys[i] = read_index(bytes, is_signed, index + offsets.list[i]);
      KEEP_SCALAR();
    }
  } else if (offsets.stride != (int64_t)bytes) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      keys[i] = read_index(bytes, is_signed, index + i * offsets.stride);
      KEEP_SCALAR();
    }
  } else {
    uint64_t flags = 0;
    prefetch_bytes(strew_row_address(index, 1, STREW_LEAD_BYTES), count * (int64_t)bytes);
#pragma omp simd reduction(| : flags)
    for (int64_t i = 0; i < count; i++) {
      keys[i] = read_index(bytes, is_signed, index + (size_t)i * bytes);
      flags |= range_flag(keys[i], extent);
    }
    return flags >> 63 == 0;
  }
  return are_in_range_of(keys, count, extent, 0);
}

static bool load(int64_t *keys, strew_dtype dtype, const char *index, strew_offsets offsets,
                 int64_t count, int64_t extent) {
  assert(strew_is_integer(dtype));
  int64_t bytes = strew_dtype_bytes(dtype);
  if (bytes == 8) return load_of(8, true, keys, index, offsets, count, extent);
  if (strew_is_signed(dtype)) {
    if (bytes == 4) return load_of(4, true, keys, index, offsets, count, extent);
    if (bytes == 2) return load_of(2, true, keys, index, offsets, count, extent);
    return load_of(1, true, keys, index, offsets, count, extent);
  }
  if (bytes == 4) return load_of(4, false, keys, index, offsets, count, extent);
  if (bytes == 2) return load_of(2, false, keys, index, offsets, count, extent);
  return load_of(1, false, keys, index, offsets, count, extent);
}

/* Has all its bits set where the top one is. */
STREW_INLINE key_vector spread_sign(key_vector x) { return -(x >> 63); }

/* This is strew_resolve_index for a vector, except that wrapping mends only values within one
 * extent of the range. The others stay as they are, and set their top bit in `unresolved`. */
SPECIALIZED key_vector resolve_vector(strew_bounds bounds, key_vector values, strew_key_rule rule,
                                      key_vector *unresolved) {
  uint64_t extent = (uint64_t)rule.extent;
  key_vector negative = spread_sign(values) & -(uint64_t)rule.is_signed;
  bool counts_from_end = rule.allow_negative || bounds == STREW_BOUNDS_WRAP;
  key_vector keys = values + (negative & (counts_from_end ? extent : 0));
  key_vector outside = spread_sign(out_of_range(keys, rule.extent));
  if (bounds == STREW_BOUNDS_CLIP) return (keys & ~outside) | (outside & ~negative & (extent - 1));
  if (bounds == STREW_BOUNDS_WRAP) {
    keys -= outside & ~negative & extent;
    outside = spread_sign(out_of_range(keys, rule.extent));
  }
  *unresolved |= outside;
  return bounds == STREW_BOUNDS_WRAP ? (keys & ~outside) | (values & outside) : keys | outside;
}

SPECIALIZED bool resolve_of(strew_bounds bounds, int64_t *keys, const int64_t *values,
                            int64_t count, strew_key_rule rule) {
  int64_t done = 0, lead = keys == values ? 0 : STREW_LEAD_BYTES;
  key_vector unresolved = {0};
  for (; done + KEYS_PER_LINE <= count; done += KEYS_PER_LINE) {
    prefetch(values + done, lead);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += VECTOR_KEYS) {
      key_vector some = resolve_vector(bounds, load_keys(values + done + j), rule, &unresolved);
      memcpy(keys + done + j, &some, sizeof some);
    }
  }
  bool has_drops = bounds != STREW_BOUNDS_WRAP && sign_bits(unresolved);
  bool goes_again = bounds == STREW_BOUNDS_WRAP && sign_bits(unresolved);
  for (int64_t i = goes_again ? 0 : done; i < count; i++) {
    keys[i] = strew_resolve_index((uint64_t)(i < done ? keys[i] : values[i]), rule.is_signed,
                                  rule.extent, bounds, rule.allow_negative);
    has_drops |= keys[i] < 0;
  }
  return has_drops;
}

static bool resolve(int64_t *keys, const int64_t *values, int64_t count, strew_key_rule rule) {
  switch (rule.bounds) {
    case STREW_BOUNDS_RAISE:
    case STREW_BOUNDS_DEFER:
    case STREW_BOUNDS_DROP:
      break;
    case STREW_BOUNDS_CLIP:
      return resolve_of(STREW_BOUNDS_CLIP, keys, values, count, rule);
    case STREW_BOUNDS_WRAP:
      return resolve_of(STREW_BOUNDS_WRAP, keys, values, count, rule);
  }
  return resolve_of(STREW_BOUNDS_DROP, keys, values, count, rule);
}

SPECIALIZED bool add_scaled_of(bool is_short, int64_t *sums, const int64_t *from, int64_t origin,
                               const int64_t *keys, int64_t factor, int64_t count, int64_t extent) {
  key_vector flags = {0};
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    prefetch(keys + i, STREW_LEAD_BYTES);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += VECTOR_KEYS) {
      key_vector some = load_keys(keys + i + j);
      flags |= out_of_range(some, extent);
      some = is_short ? multiply_short_keys(some, (uint64_t)factor) : some * (uint64_t)factor;
      some = from ? some + load_keys(from + i + j) : some + (uint64_t)origin;
      memcpy(sums + i + j, &some, sizeof some);
    }
  }
  for (; i < count; i++) {
    flags |= range_flag(keys[i], extent);
    sums[i] = (int64_t)((uint64_t)(from ? from[i] : origin) + (uint64_t)keys[i] * (uint64_t)factor);
  }
  return sign_bits(flags) == 0;
}

static bool add_scaled(int64_t *sums, const int64_t *from, int64_t origin, const int64_t *keys,
                       int64_t factor, int64_t count, int64_t extent) {
  if (((uint64_t)factor | (uint64_t)extent) > UINT32_MAX) {
    return add_scaled_of(false, sums, from, origin, keys, factor, count, extent);
  }
  return from ? add_scaled_of(true, sums, from, 0, keys, factor, count, extent)
              : add_scaled_of(true, sums, NULL, origin, keys, factor, count, extent);
}

/* Few processors have a min and max of 64 bits, so each half of the keys is bounded by itself. */
static strew_key_bounds find_bounds(const int64_t *keys, int64_t count, int64_t lead) {
  enum { HALVES = 2 * KEYS_PER_LINE };
  union {
    uint32_t halves[HALVES];
    uint64_t keys[KEYS_PER_LINE];
  } low, high;
  memset(&low, UINT8_MAX, sizeof low);
  memset(&high, 0, sizeof high);
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    prefetch(keys + i, lead);
#pragma omp simd
    for (int j = 0; j < HALVES; j++) {
      uint32_t half = ((const unaligned_uint32 *)(keys + i))[j];
      low.halves[j] = half < low.halves[j] ? half : low.halves[j];
      high.halves[j] = half > high.halves[j] ? half : high.halves[j];
    }
  }
  strew_key_bounds bounds = STREW_NO_KEYS;
  for (int j = 0; j < KEYS_PER_LINE; j++) {
    bounds = strew_join_bounds(bounds, (strew_key_bounds){low.keys[j], high.keys[j]});
  }
  for (; i < count; i++) {
    bounds = strew_join_bounds(bounds, (strew_key_bounds){(uint64_t)keys[i], (uint64_t)keys[i]});
  }
  return bounds;
}

const strew_key_kernels PER_ISA(keys) = {load, are_in_range, resolve, add_scaled, find_bounds};
