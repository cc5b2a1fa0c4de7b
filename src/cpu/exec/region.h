/* A part of the target that one thread has to itself: some keys by some columns, in one batch. */
#ifndef STREW_CPU_EXEC_REGION_H
#define STREW_CPU_EXEC_REGION_H

#include "cpu/exec/job.h"

typedef struct strew_region {
  strew_plane target; /* It starts at the region's first cell. */
  strew_plane data;   /* These are the same cells of the data, if they are still to be copied in. */
  int64_t first_key, key_count;
  int64_t width;
  int64_t value_offset; /* This leads to its first column. */
  int64_t first_column;
  int64_t weight_offset; /* This leads to its batch. */
  bool is_lanes;         /* Each column has keys of its own. */
} strew_region;

/* `across` is the loop that the columns run along. */
strew_region strew_region_of(const strew_job *job, const strew_place *batch, int64_t first_key,
                             int64_t end_key, const strew_loop *across, int64_t first_column,
                             int64_t end_column);

static inline strew_region strew_rows_of(const strew_job *job, const strew_place *batch,
                                         int64_t first_key, int64_t end_key) {
  return strew_region_of(job, batch, first_key, end_key, job->row, 0, job->width);
}

/* Keys [first, first + count) of a region, counted from its own first. */
strew_region strew_part_of_region(const strew_region *region, int64_t first, int64_t count);

/* The cells as they were before the call. */
static inline strew_plane strew_old_cells(const strew_region *region) {
  return region->data.at ? region->data : region->target;
}

/* Copies between two planes of the region's shape. */
void strew_region_copy(const strew_job *job, const strew_region *region, strew_plane to,
                       strew_plane from, bool nontemporal);

/* Fetches a small region in order, if its updates would otherwise fetch most of it at random. */
void strew_region_prefetch(const strew_job *job, const strew_region *region);

/* Each does nothing unless the transaction has left that to the regions. */
void strew_region_copy_in(const strew_job *job, const strew_region *region, bool nontemporal);
void strew_region_back_up(const strew_job *job, const strew_region *region, strew_plane cells);

#endif
