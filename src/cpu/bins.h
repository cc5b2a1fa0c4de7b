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
  /* An entry is the 32 low bits of a key, then its value, or for rows its place in the chunk. */
  bool carries_values;
  int64_t payload_bytes;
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

/* Applies the updates of bins [first, end), in order for each key. */
void strew_bins_feed(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                     int64_t first, int64_t end, strew_sink *sink);

#endif
