/* A stable partition of a batch's updates into ranges of keys.
 *
 * Each chunk of updates is ordered by bin on its own, so the index is read once and no thread
 * waits for another's counts. A bin is then one segment of every chunk. */
#ifndef STREW_CPU_BINS_H
#define STREW_CPU_BINS_H

#include "cpu/sink.h"

enum { STREW_MOST_BINS = 1024 };

typedef struct strew_bins {
  int shift; /* a key's bin is key >> shift */
  int64_t bin_count, chunk, chunk_count;
  int64_t value_bytes; /* 0 if entries hold their places in the chunk instead, as for rows */
  int64_t entry_bytes;
  char *entries;
  uint16_t *starts; /* for each chunk: where each bin starts, then where the last ends */
} strew_bins;

bool strew_can_bin(const strew_job *job);

/* Everything but the memory, for bins of about `bin_keys` keys. */
strew_bins strew_bins_for(const strew_job *job, int64_t bin_keys, bool carries_values);
int64_t strew_bins_bytes(const strew_bins *bins);
void strew_bins_place(strew_bins *bins, void *memory);
int64_t strew_bins_worker_bytes(const strew_bins *bins);

void strew_bins_fill(strew_job *job, const strew_place *batch, const strew_bins *bins,
                     strew_shares scratch);

/* The entries of one bin in one chunk. */
typedef struct strew_segment {
  const char *entries;
  int64_t count;
} strew_segment;

strew_segment strew_bins_segment(const strew_bins *bins, int64_t chunk, int64_t bin);
/* Call on each chunk in turn: fetches the bin's segment of a later one. */
void strew_bins_prefetch_after(const strew_bins *bins, int64_t chunk, int64_t bin);
int64_t strew_entries_before(const strew_bins *bins, int64_t bin);

/* Judged by one chunk. */
int64_t strew_fullest_bin(const strew_bins *bins);

/* Applies the updates of a bin, in order. */
void strew_bins_feed(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                     int64_t bin, strew_sink *sink);

#endif
