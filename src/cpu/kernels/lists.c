/* Loops that list some of many: the keys in a range, or the true elements of a mask. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/streams.h"

/* Writes a whole vector, with the lanes that have a bit at its front. Returns how many they are. */
SPECIALIZED int store_chosen(int64_t *to, lanes x, unsigned bits) {
#if defined(__AVX512F__)
  x = (lanes)_mm512_mask_compress_epi64((__m512i)x, (__mmask8)bits, (__m512i)x);
#elif defined(__AVX2__)
  static const _Alignas(32) int32_t halves[16][8] = {{0},
                                                     {0, 1},
                                                     {2, 3},
                                                     {0, 1, 2, 3},
                                                     {4, 5},
                                                     {0, 1, 4, 5},
                                                     {2, 3, 4, 5},
                                                     {0, 1, 2, 3, 4, 5},
                                                     {6, 7},
                                                     {0, 1, 6, 7},
                                                     {2, 3, 6, 7},
                                                     {0, 1, 2, 3, 6, 7},
                                                     {4, 5, 6, 7},
                                                     {0, 1, 4, 5, 6, 7},
                                                     {2, 3, 4, 5, 6, 7},
                                                     {0, 1, 2, 3, 4, 5, 6, 7}};
  x = (lanes)_mm256_permutevar8x32_epi32((__m256i)x, *(const __m256i *)halves[bits]);
#endif
  memcpy(to, &x, sizeof x);
  return LANES == 1 ? (int)bits : __builtin_popcount(bits);
}

SPECIALIZED lanes lane_numbers(void) {
  lanes numbers = {0};
  for (int i = 0; i < LANES; i++) numbers[i] = (uint64_t)i;
  return numbers;
}

static int64_t select_keys(int64_t *kept, int64_t *positions, const int64_t *keys, int64_t count,
                           int64_t first_key, int64_t key_count, int64_t extent) {
  int64_t found = 0, i = 0;
  stream_leads leads = leads_for(keys);
  lanes places = lane_numbers();
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    follow(leads, keys + i);
    if (extent && !line_is_in_range(keys + i, 0, extent)) return -1;
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += LANES) {
      lanes some = load_lanes(keys + i + j);
      unsigned bits = bits_below(some - (uint64_t)first_key, (uint64_t)key_count);
      store_chosen(kept + found, some, bits);
      found += store_chosen(positions + found, places, bits);
      places += LANES;
    }
  }
  for (; i < count; i++) {
    if (extent && (uint64_t)keys[i] >= (uint64_t)extent) return -1;
    kept[found] = keys[i];
    positions[found] = i;
    found += (uint64_t)keys[i] - (uint64_t)first_key < (uint64_t)key_count;
  }
  return found;
}

static int64_t count_trues(const char *mask, int64_t stride, int64_t count) {
  enum { BLOCK = 192 }; /* whole vectors, and a count that fits in a byte */
  int64_t trues = 0, at = 0;
  for (; stride == 1 && at + BLOCK <= count; at += BLOCK) {
    uint8_t some = 0;
    follow_all(leads_for(mask), mask + at, BLOCK);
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
                          int64_t first_key, int64_t step, strew_plane cells) {
  stream_leads leads = leads_for(mask);
  int64_t found = 0;
  for (int64_t at = 0; at < count; at += 64) {
    follow(leads, mask + at * stride);
    uint64_t bits = truth_bits(mask + at * stride, stride, strew_min(count - at, 64));
    if (LANES > 1 && __builtin_popcountll(bits) >= 32 / LANES) {
      lanes some = (lane_numbers() + (uint64_t)at) * (uint64_t)step + (uint64_t)first_key;
#pragma GCC unroll 16
      for (int j = 0; j < 64; j += LANES, some += LANES * (uint64_t)step) {
        uint64_t key = (uint64_t)first_key + (uint64_t)(at + j) * (uint64_t)step;
        if (j % 8 == 0)
          follow(leads,
                 (const void *)((uintptr_t)cells.at + key * (uint64_t)cells.stride)); // NOLINT
        found += store_chosen(keys + found, some, bits >> j & ((1U << LANES) - 1));
      }
      continue;
    }
    for (; bits; bits &= bits - 1) keys[found++] = first_key + (at + __builtin_ctzll(bits)) * step;
  }
  return found;
}

const strew_list_kernels PER_ISA(lists) = {select_keys, count_trues, list_trues};
