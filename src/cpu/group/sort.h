/* A stable sort of keys, which tells where each of them stood. */
#ifndef STREW_CPU_GROUP_SORT_H
#define STREW_CPU_GROUP_SORT_H

#include "cpu/exec/executor.h"

/* An entry holds a position in its low bits, and its key above them if that fits. */
typedef struct strew_sorted {
  const uint64_t *entries;
  int64_t count; /* It leaves out the dropped keys. */
  int position_bits;
  const int64_t *keys; /* If the keys do not fit they are here, by position. Else it is NULL. */
} strew_sorted;

static inline int64_t strew_position_at(const strew_sorted *sorted, int64_t i) {
  return (int64_t)(sorted->entries[i] & ((UINT64_C(1) << sorted->position_bits) - 1));
}

static inline int64_t strew_key_at(const strew_sorted *sorted, int64_t i) {
  return sorted->keys ? sorted->keys[sorted->entries[i]]
                      : (int64_t)(sorted->entries[i] >> sorted->position_bits);
}

int64_t strew_sort_bytes(int64_t count, int64_t threads);

/* Each key is STREW_DROPPED or lies in [0, key_count). The result points into `scratch`, and may
 * point to `keys`. */
strew_sorted strew_sort(const strew_executor *executor, int64_t threads, const int64_t *keys,
                        int64_t count, int64_t key_count, void *scratch);

/* The first entry whose key is at least `key`. */
int64_t strew_first_entry(const strew_sorted *sorted, int64_t key);

#endif
