/* A stable partition of a batch's updates into bins, which are ranges of keys.
 *
 * Each chunk of updates is ordered by bin on its own, so the index is read once and no thread
 * waits for another's counts. A bin is then one stretch of every chunk. */
#ifndef STREW_CPU_GROUP_BINS_H
#define STREW_CPU_GROUP_BINS_H

#include "cpu/exec/accumulation.h"

typedef struct strew_bins {
  int shift; /* A key's bin is key >> shift. */
  int64_t bin_count, chunk, chunk_count;
  int64_t value_bytes; /* It is 0 if entries hold their positions in the chunk instead. */
  int64_t entry_bytes;
  char *entries;
  uint16_t *starts; /* For each chunk: where each bin starts, and then where the last ends. */
  strew_buffers staging;
} strew_bins;

bool strew_can_bin(const strew_job *job);

/* Sets everything but the memory, for bins of about `bin_keys` keys. */
strew_bins strew_bins_for(const strew_job *job, int64_t bin_keys);
void strew_allocate_bins(const strew_job *job, strew_bins *bins);

void strew_fill_bins(const strew_job *job, const strew_place *batch, const strew_bins *bins);

/* This is judged by one chunk. */
int64_t strew_fullest_bin(const strew_bins *bins);

/* Applies the updates of a bin, in order. */
void strew_feed_bin(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                    int64_t bin, strew_accumulation *totals);

#endif
