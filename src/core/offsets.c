#include "core/offsets.h"

#include "core/numbers.h"

int64_t strew_expand_offsets(const int64_t *offsets, int64_t size, int64_t key, int64_t first,
                             int64_t count, int64_t *keys) {
  /* Each group writes whole bursts, since the end of a short loop would be mispredicted. */
  for (int64_t done = 0;; key++) {
    /* A search passes over many empty groups, whose number must not decide the cost. */
    if (key + STREW_EXPANSION_SLACK < size &&
        offsets[key + STREW_EXPANSION_SLACK] <= first + done) {
      key += strew_group_at(offsets + key, size - key, first + done);
    }
    int64_t end = strew_min(offsets[key + 1] - first, count), at = done;
    do {
      for (int j = 0; j < STREW_EXPANSION_SLACK; j++) keys[at + j] = key;
      at += STREW_EXPANSION_SLACK;
    } while (at < end);
    if (end == count) return key;
    done = strew_max(end, 0);
  }
}

int64_t strew_group_at(const int64_t *offsets, int64_t size, int64_t position) {
  int64_t low = 0, high = size;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (offsets[middle + 1] <= position) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
