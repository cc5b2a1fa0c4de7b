/* Where updates land: a region of the table itself, or a dense buffer of accumulators that stands
 * for it until it is committed. A gather reads through a sink in the same way. */
#ifndef STREW_CPU_SINK_H
#define STREW_CPU_SINK_H

#include "cpu/job.h"

/* Some keys by some columns, in one batch. */
typedef struct strew_region {
  strew_plane table;   /* from its first cell */
  strew_plane initial; /* the same cells of the data, if they are still to be copied in */
  int64_t first_key, key_count;
  int64_t width;
  int64_t value_offset; /* of its first column */
  bool is_lanes;        /* each column has keys of its own */
} strew_region;

/* `across` is the loop that the columns run along. */
strew_region strew_region_of(const strew_job *job, const strew_place *batch, int64_t first_key,
                             int64_t end_key, const strew_loop *across, int64_t first_column,
                             int64_t end_column);

static inline strew_region strew_rows_of(const strew_job *job, const strew_place *batch,
                                         int64_t first_key, int64_t end_key) {
  return strew_region_of(job, batch, first_key, end_key, job->row, 0, job->width);
}

/* Copies between two planes of the region's shape. */
void strew_region_copy(const strew_job *job, const strew_region *region, strew_plane to,
                       strew_plane from, bool streams);
void strew_region_copy_in(const strew_job *job, const strew_region *region, bool streams);

typedef struct strew_sink {
  strew_region region;
  strew_updates updates; /* all but the updates themselves */
  uint32_t *hits;        /* by key, or by cell for lanes; NULL if they are not needed */
  bool is_buffered;
} strew_sink;

/* Whether buffers can serve the job at all, at a cost that follows its updates. */
bool strew_can_buffer(const strew_job *job);
int64_t strew_buffer_bytes(const strew_job *job, int64_t keys, int64_t width, bool is_lanes);
/* What the buffer of one batch may take. */
int64_t strew_buffer_budget(const strew_job *job, int64_t width);

/* Without a `buffer` the job must be plain. */
void strew_sink_open(const strew_job *job, const strew_region *region, void *buffer,
                     strew_sink *sink);
/* A buffer that starts from the identity, for strew_sink_merge. */
void strew_sink_open_blank(const strew_job *job, const strew_region *region, void *buffer,
                           strew_sink *sink);
/* Fetches a small region of the table in order, if the updates would fetch most of it at random. */
void strew_sink_warm(const strew_job *job, strew_sink *sink);
/* Merges keys [first_key, end_key) of all the sinks, which hold every key, and commits those. */
void strew_sink_merge(const strew_job *job, const strew_sink *sinks, int64_t count,
                      int64_t first_key, int64_t end_key);
void strew_sink_commit(const strew_job *job, const strew_sink *sink);

/* Applies updates whose values are rows of `values`, `stride` apart. Stops at a key that is not the
 * sink's, and returns how many came before it. */
int64_t strew_sink_push(const strew_job *job, strew_sink *sink, const int64_t *keys,
                        const int64_t *positions, int64_t count, char *values, int64_t stride);

/* Applies updates [first, end) of a batch. Unless `filters`, all their keys must be the sink's. */
void strew_sink_feed(strew_job *job, strew_sink *sink, const strew_place *batch, int64_t first,
                     int64_t end, bool filters);

/* Gives a gather's results their `fill`, ahead of those reads that are not dropped. */
void strew_fill_results(const strew_job *job, strew_plane results, int64_t rows, int64_t width);

#endif
