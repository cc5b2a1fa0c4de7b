/* Sorts a batch's updates by key, keeping the order of those with one key. */
#ifndef STREW_CPU_SORT_H
#define STREW_CPU_SORT_H

#include "cpu/job.h"

int64_t strew_sort_bytes(const strew_job *job, int64_t threads);

typedef struct strew_sorted {
  const strew_pair *pairs;
  int64_t count; /* without the dropped updates */
} strew_sorted;

/* A pair's position is its number in the batch, or with several loops of updates the offset of its
 * value. Updates whose `rows` entry is STREW_DROPPED go too, if there is such a list. */
strew_sorted strew_sort_updates(strew_job *job, const strew_place *batch, const int64_t *rows,
                                int64_t threads, void *scratch);

static inline int64_t strew_position_stride(const strew_job *job) {
  return job->updates.rank > 1 ? 1 : job->updates.inner->values;
}

/* The first pair whose key is at least `key`. */
int64_t strew_first_pair(strew_sorted sorted, int64_t key);

#endif
