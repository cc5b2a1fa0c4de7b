/* Loops that deal updates into bins of keys, and take them out again. */
#include "cpu/kernels/streams.h"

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

SPECIALIZED void deal_one(size_t value_bytes, const strew_dealing *d, int64_t i) {
  size_t entry_bytes = KEY_BYTES + (value_bytes ? value_bytes : sizeof(uint32_t));
  uint32_t key = d->keys[i], place = (uint32_t)i;
  char *entry = d->entries + d->next[key >> d->shift]++ * entry_bytes;
  memcpy(entry, &key, KEY_BYTES);
  if (value_bytes) {
    memcpy(entry + KEY_BYTES, d->values + i * d->stride, value_bytes);
  } else {
    memcpy(entry + KEY_BYTES, &place, sizeof place);
  }
}

SPECIALIZED void deal_of(size_t value_bytes, strew_dealing d) {
  stream_leads leads = leads_for(d.values);
  int64_t i = 0;
  for (; i + BURST <= d.count; i += BURST) {
    follow_all(leads, d.values + i * d.stride, BURST * (int64_t)value_bytes);
#pragma GCC unroll 8
    for (int j = 0; j < BURST; j++) deal_one(value_bytes, &d, i + j);
  }
  for (; i < d.count; i++) deal_one(value_bytes, &d, i);
}

static void deal(const strew_dealing *d, int64_t value_bytes) {
  switch (value_bytes) {
    case 0:
      deal_of(0, *d);
      break;
    case 1:
      deal_of(1, *d);
      break;
    case 2:
      deal_of(2, *d);
      break;
    case 4:
      deal_of(4, *d);
      break;
    case 8:
      deal_of(8, *d);
      break;
    default:
      deal_of(16, *d);
      break;
  }
}

typedef uint32_t any_uint32 ANYWHERE;
typedef uint64_t any_uint64 ANYWHERE;

/* In whole bursts, as the ends of short loops would be mispredicted. */
SPECIALIZED void unpack_of(size_t value_bytes, int64_t *restrict keys, char *restrict payloads,
                           const char *restrict entries, int64_t length, int64_t first_position) {
  for (int64_t at = 0; at < length; at += BURST) {
    if (value_bytes == 0 || value_bytes == sizeof(uint32_t)) {
#pragma omp simd
      for (int64_t j = 0; j < BURST; j++) {
        uint64_t entry = ((const any_uint64 *)entries)[at + j];
        keys[at + j] = (uint32_t)entry;
        if (value_bytes) {
          ((any_uint32 *)payloads)[at + j] = (uint32_t)(entry >> 32);
        } else {
          ((int64_t *)payloads)[at + j] = first_position + (int64_t)(entry >> 32);
        }
      }
      continue;
    }
#pragma GCC unroll 8
    for (int64_t j = 0; j < BURST; j++) {
      const char *entry = entries + (size_t)(at + j) * (KEY_BYTES + value_bytes);
      keys[at + j] = *(const any_uint32 *)entry;
      memcpy(payloads + (size_t)(at + j) * value_bytes, entry + KEY_BYTES, value_bytes);
    }
  }
}

static void unpack(int64_t *keys, char *payloads, const char *entries, int64_t length,
                   int64_t value_bytes, int64_t first_position) {
  switch (value_bytes) {
    case 0:
      unpack_of(0, keys, payloads, entries, length, first_position);
      break;
    case 1:
      unpack_of(1, keys, payloads, entries, length, 0);
      break;
    case 2:
      unpack_of(2, keys, payloads, entries, length, 0);
      break;
    case 4:
      unpack_of(4, keys, payloads, entries, length, 0);
      break;
    case 8:
      unpack_of(8, keys, payloads, entries, length, 0);
      break;
    default:
      unpack_of(16, keys, payloads, entries, length, 0);
      break;
  }
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "unpack reads an entry as one number");

const strew_bin_kernels PER_ISA(bins) = {count, deal, unpack};
