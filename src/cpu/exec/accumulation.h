/* The running totals of a region, from opening it to committing it. They are the target's own cells
 * where that is enough, and otherwise accumulators in a buffer. A gather opens a region too. */
#ifndef STREW_CPU_EXEC_ACCUMULATION_H
#define STREW_CPU_EXEC_ACCUMULATION_H

#include "cpu/exec/region.h"
#include "cpu/exec/staging.h"

typedef struct strew_accumulation {
  strew_region region;
  strew_updates updates; /* This has all that a kernel needs but the updates themselves. */
  bool is_buffered;
  strew_hits hits_kind;
  uint32_t *hits;    /* They go by key, or by cell for lanes. */
  bool hits_are_on;  /* They have been cleared, which waits until they are first needed. */
  bool counts_apart; /* The strategy supplies the hits, or the counts of the tallies. */
  /* If hits are inferred, the totals are searched for the identity now and then. Once none has
   * it, none can return to it, and no more updates need counting. */
  bool all_are_hit;
  int64_t since_search;
} strew_accumulation;

/* Whether this many rows, met at random, are worth prefetching. A processor overlaps the misses of
 * short rows by itself, for as long as it has translations for their pages. */
static inline bool strew_is_far(const strew_job *job, int64_t rows, int64_t row_bytes) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  return strew_mul_saturate(rows, row_bytes) >
         (row_bytes <= STREW_MAX_ELEMENT_BYTES ? thresholds->far_bytes : thresholds->core_bytes);
}

/* ---- Totals for every key of a region ---- */

/* Whether buffers can serve the job at all, at a cost that follows its updates. */
bool strew_can_buffer(const strew_job *job);
/* What the buffer of one batch may take, and whether that holds all its rows. */
int64_t strew_buffer_budget(const strew_job *job, int64_t width);
bool strew_can_buffer_batch(const strew_job *job);

/* Whether a batch's cells are so few, and written so often, that threads working on neighbouring
 * ones would keep taking lines from each other. A buffer for each then costs next to nothing. */
bool strew_is_crowded(const strew_job *job);

/* The size of a buffer that holds accumulators and hits. */
int64_t strew_buffer_bytes(const strew_job *job, int64_t keys, int64_t width, bool is_lanes);
/* The size that a region of whole rows needs, which is less where the totals stay in the target. */
int64_t strew_state_bytes(const strew_job *job, int64_t keys);

/* Without a `buffer` the method must be stateless. */
void strew_open(const strew_job *job, const strew_region *region, void *buffer,
                strew_accumulation *totals);
void strew_commit(const strew_job *job, const strew_accumulation *totals);

/* Returns the hits, after clearing them if this is their first use. */
uint32_t *strew_hits_of(strew_accumulation *totals);

/* ---- Several partial totals of one region ---- */

/* These start from the identity, in a buffer of strew_buffer_bytes. */
void strew_open_partial(const strew_job *job, const strew_region *region, void *buffer,
                        strew_accumulation *totals);
/* Makes them all track hits as the most thorough one does. Call it after opening them, and again
 * before merging them. */
void strew_align_hits(strew_accumulation *all, int64_t count);
/* Merges some keys of the others into the first, and commits those. */
void strew_merge(const strew_job *job, const strew_accumulation *all, int64_t count,
                 int64_t first_key, int64_t end_key);

/* ---- Totals for only the listed keys of a region, numbered by their place in the list ---- */

void strew_open_listed(const strew_job *job, const strew_region *region, const int64_t *keys,
                       int64_t count, void *buffer, strew_accumulation *totals);
/* Total i has starts[i + 1] - starts[i] updates, or if `starts` is NULL as many as its hits. Of a
 * key that is listed twice, the later total is kept. */
void strew_commit_listed(const strew_job *job, const strew_accumulation *totals,
                         const int64_t *keys, const int64_t *starts);

#endif
