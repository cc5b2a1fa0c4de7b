/* A sort for keys that are not much more numerous than the updates: a partition into bins, then a
 * counting sort of each bin while it is in the cache. */
#ifndef STREW_CPU_BIN_SORT_H
#define STREW_CPU_BIN_SORT_H

#include "cpu/sort.h"

/* It runs on all the job's threads, so the batches must share their index. */
bool strew_can_bin_sort(const strew_job *job);
int64_t strew_bin_sort_bytes(const strew_job *job);
strew_sorted strew_bin_sort(strew_job *job, void *scratch);

#endif
