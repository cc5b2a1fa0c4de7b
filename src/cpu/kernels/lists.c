/* Loops that list some of many: the keys in a range, the runs of equal keys, or the true elements
 * of a mask. */
#include "cpu/kernels/memory.h"

enum { ALL_KEYS = (1U << VECTOR_KEYS) - 1 };

SPECIALIZED key_vector counting_up(void) {
  key_vector numbers = {0};
  for (int i = 0; i < VECTOR_KEYS; i++) numbers[i] = (uint64_t)i;
  return numbers;
}

static int64_t select_keys(int64_t *kept, int64_t *positions, const int64_t *keys, int64_t count,
                           int64_t first_key, int64_t key_count, int64_t extent) {
  int64_t found = 0, i = 0, lead = extent ? STREW_LEAD_BYTES : 0;
  key_vector numbers = counting_up(), flags = {0};
  for (; i + KEYS_PER_LINE <= count; i += KEYS_PER_LINE) {
    prefetch(keys + i, lead);
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += VECTOR_KEYS) {
      key_vector some = load_keys(keys + i + j);
      unsigned bits = sign_bits(out_of_range(some - (uint64_t)first_key, key_count)) ^ ALL_KEYS;
      flags |= out_of_range(some, extent);
      store_chosen(kept + found, some, bits);
      found += store_chosen(positions + found, numbers, bits);
      numbers += VECTOR_KEYS;
    }
  }
  if (extent && sign_bits(flags)) return -1;
  for (; i < count; i++) {
    if (extent && (uint64_t)keys[i] >= (uint64_t)extent) return -1;
    kept[found] = keys[i];
    positions[found] = i;
    found += (uint64_t)keys[i] - (uint64_t)first_key < (uint64_t)key_count;
  }
  return found;
}

static int64_t find_runs(int64_t *starts, int64_t most, const int64_t *keys, int64_t count) {
  int64_t found = 0, i = 1;
  starts[0] = 0;
  for (; i + KEYS_PER_LINE <= count && found < most; i += KEYS_PER_LINE) {
    prefetch_near(keys + i);
    unsigned changes = 0;
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j += VECTOR_KEYS) {
      changes |= sign_bits((key_vector)(load_keys(keys + i + j) != load_keys(keys + i + j - 1)))
                 << j;
    }
    for (; changes; changes &= changes - 1) starts[++found] = i + __builtin_ctz(changes);
  }
  for (; i < count && found < most; i++) {
    if (keys[i] != keys[i - 1]) starts[++found] = i;
  }
  if (found < most) starts[++found] = count;
  return found;
}

static int64_t count_trues(const char *mask, int64_t stride, int64_t count) {
  enum { BLOCK = 192 }; /* That is whole vectors, and a count that fits in a byte. */
  int64_t trues = 0, at = 0;
  for (; stride == 1 && at + BLOCK <= count; at += BLOCK) {
    uint8_t some = 0;
    for (int i = 0; i < BLOCK; i += STREW_LINE_BYTES) prefetch(mask + at + i, STREW_LEAD_BYTES);
    for (int i = 0; i < BLOCK; i++) some += mask[at + i] != 0;
    trues += some;
  }
  for (; at < count; at++) trues += mask[at * stride] != 0;
  return trues;
}

/* Bit i is set if element i is true, for up to 64 elements. */
SPECIALIZED uint64_t truth_bits(const char *mask, int64_t stride, int64_t count) {
  if (stride == 1 && count == 64) return nonzero_bits(mask);
  uint64_t bits = 0;
  for (int64_t i = 0; i < count; i++) bits |= (uint64_t)(mask[i * stride] != 0) << i;
  return bits;
}

static int64_t list_trues(int64_t *keys, const char *mask, int64_t stride, int64_t count,
                          int64_t first_key, int64_t step, strew_plane cells) {
  int64_t found = 0;
  for (int64_t at = 0; at < count; at += 64) {
    prefetch(mask + at * stride, STREW_LEAD_BYTES);
    uint64_t bits = truth_bits(mask + at * stride, stride, strew_min(count - at, 64));
    if (VECTOR_KEYS > 1 && __builtin_popcountll(bits) >= 32 / VECTOR_KEYS) {
      key_vector some = (counting_up() + (uint64_t)at) * (uint64_t)step + (uint64_t)first_key;
#pragma GCC unroll 16
      for (int j = 0; j < 64; j += VECTOR_KEYS, some += VECTOR_KEYS * (uint64_t)step) {
        uint64_t key = (uint64_t)first_key + (uint64_t)(at + j) * (uint64_t)step;
        if (j % 8 == 0) prefetch(strew_row_address(cells.at, key, cells.stride), STREW_LEAD_BYTES);
        found += store_chosen(keys + found, some, bits >> j & ALL_KEYS);
      }
      continue;
    }
    for (; bits; bits &= bits - 1) keys[found++] = first_key + (at + __builtin_ctzll(bits)) * step;
  }
  return found;
}

const strew_list_kernels PER_ISA(lists) = {select_keys, find_runs, count_trues, list_trues};
