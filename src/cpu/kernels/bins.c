/* Loops that distribute updates into bins of keys, and take them out again. */
#include "cpu/kernels/memory.h"

enum { KEY_BYTES = STREW_ENTRY_KEY_BYTES, BURST = STREW_LIST_SLACK };

static void count(uint32_t *restrict narrow, uint32_t *restrict counts, const int64_t *keys,
                  int64_t length, int shift, uint32_t dropped) {
#pragma omp simd
  for (int64_t i = 0; i < length; i++) {
    narrow[i] = (uint32_t)keys[i] < dropped ? (uint32_t)keys[i] : dropped;
  }
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= length; i += KEYS_PER_LINE) {
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) counts[narrow[i + j] >> shift]++;
  }
  for (; i < length; i++) counts[narrow[i] >> shift]++;
}

SPECIALIZED void distribute_one(size_t value_bytes, const strew_distribution *d, int64_t i,
                                int64_t offset) {
  size_t entry_bytes = KEY_BYTES + (value_bytes ? value_bytes : sizeof(uint32_t));
  uint32_t key = d->keys[i], position = (uint32_t)(d->first + i);
  char *entry = d->entries + d->next[key >> d->shift]++ * entry_bytes;
  memcpy(entry, &key, KEY_BYTES);
  if (value_bytes) {
    memcpy(entry + KEY_BYTES, d->values + offset, value_bytes);
  } else {
    memcpy(entry + KEY_BYTES, &position, sizeof position);
  }
}

SPECIALIZED void distribute_of(size_t value_bytes, strew_distribution d) {
  int64_t i = 0, stride = d.offsets.stride;
  for (; !d.offsets.list && i + BURST <= d.count; i += BURST) {
    if (value_bytes) prefetch(d.values + i * stride, STREW_LEAD_BYTES);
#pragma GCC unroll 8
    for (int j = 0; j < BURST; j++) distribute_one(value_bytes, &d, i + j, (i + j) * stride);
  }
  for (; i < d.count; i++) {
    distribute_one(value_bytes, &d, i, d.offsets.list ? d.offsets.list[i] : i * stride);
  }
}

static void distribute(const strew_distribution *d, int64_t value_bytes) {
  assert(value_bytes == 0 || strew_find_dtype(STREW_KIND_OPAQUE, value_bytes));
  if (value_bytes == 0) distribute_of(0, *d);
  if (value_bytes == 1) distribute_of(1, *d);
  if (value_bytes == 2) distribute_of(2, *d);
  if (value_bytes == 4) distribute_of(4, *d);
  if (value_bytes == 8) distribute_of(8, *d);
  if (value_bytes == 16) distribute_of(16, *d);
}

/* This works in whole bursts, because the ends of short loops would be mispredicted. */
SPECIALIZED void unpack_of(size_t value_bytes, int64_t *restrict keys, char *restrict payloads,
                           const char *restrict entries, int64_t length, int64_t first_position) {
  for (int64_t at = 0; at < length; at += BURST) {
    if (value_bytes == 0 || value_bytes == sizeof(uint32_t)) {
#pragma omp simd
      for (int64_t j = 0; j < BURST; j++) {
        uint64_t entry = ((const unaligned_uint64 *)entries)[at + j];
        keys[at + j] = (uint32_t)entry;
        if (value_bytes) {
          ((unaligned_uint32 *)payloads)[at + j] = (uint32_t)(entry >> 32);
        } else {
          ((int64_t *)payloads)[at + j] = first_position + (int64_t)(entry >> 32);
        }
      }
      continue;
    }
#pragma GCC unroll 8
    for (int64_t j = 0; j < BURST; j++) {
      const char *entry = entries + (size_t)(at + j) * (KEY_BYTES + value_bytes);
      keys[at + j] = *(const unaligned_uint32 *)entry;
      memcpy(payloads + (size_t)(at + j) * value_bytes, entry + KEY_BYTES, value_bytes);
    }
  }
}

static void unpack(int64_t *keys, char *payloads, const char *entries, int64_t length,
                   int64_t value_bytes, int64_t first_position) {
  if (value_bytes == 0) unpack_of(0, keys, payloads, entries, length, first_position);
  if (value_bytes == 1) unpack_of(1, keys, payloads, entries, length, 0);
  if (value_bytes == 2) unpack_of(2, keys, payloads, entries, length, 0);
  if (value_bytes == 4) unpack_of(4, keys, payloads, entries, length, 0);
  if (value_bytes == 8) unpack_of(8, keys, payloads, entries, length, 0);
  if (value_bytes == 16) unpack_of(16, keys, payloads, entries, length, 0);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "unpack reads an entry as one number");

const strew_bin_kernels PER_ISA(bins) = {count, distribute, unpack};
