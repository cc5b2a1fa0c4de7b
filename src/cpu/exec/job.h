/* A problem as the strategies see it: independent batches, each a sequence of updates, each a row
 * of `width` elements that goes to the row of the target that its key names. */
#ifndef STREW_CPU_EXEC_JOB_H
#define STREW_CPU_EXEC_JOB_H

#include "cpu/exec/method.h"
#include "cpu/exec/tiling.h"

typedef struct strew_transaction strew_transaction;

/* key = origin + sum(resolved index * factors[term]). If there is a list of offsets, entry i takes
 * the place of the origin for iteration i of a tile. */
typedef struct strew_key_map {
  int64_t origin;
  const int64_t *offsets;
  int64_t factors[STREW_MAX_TERMS];
} strew_key_map;

typedef struct strew_job {
  strew_executor executor;
  const strew_problem *problem;
  strew_transaction *transaction;
  strew_method method;
  int64_t element_bytes, value_bytes; /* They differ only if there are tallies. */

  strew_nest batches, updates;
  strew_tiling tiling;   /* This is over the updates. */
  const strew_loop *row; /* It has one iteration if the updates are scalars. */
  /* A slice whose loops do not merge is several rows, which these loops step through. Only
   * stateless methods have any, and for the others they are batches. */
  strew_nest slice_rows;
  int64_t width, row_bytes;
  bool shares_index; /* Every batch has the same keys. */

  char *target; /* This is the row of key 0. */
  int64_t key_count, key_stride;
  strew_key_map key_map;
  bool is_dense;       /* Every key names a row of the target. */
  bool bypasses_cache; /* The output is written whole, and is too large to be worth caching. */

  /* For propagate, this is each update's row of the values, or STREW_DROPPED. */
  const int64_t *sources;
  bool sources_drop;
  int64_t weight_span; /* So many neighbours in a row share each of its weights. */
  /* A min or max of weighted halves finds its positions among products that are not rounded yet.
   * It keeps them here, laid out as the positions are. Otherwise this is NULL. */
  float *wide_cells;
} strew_job;

/* This may reorder the problem's independent loops. It leaves the sources NULL. The scratch's
 * status tells of a failure. */
void strew_job_init(strew_job *job, const strew_executor *executor, strew_problem *problem,
                    strew_transaction *transaction);

/* Whether an independent loop takes smaller steps than the keys do in the target, or than the
 * updates do in the values. It then belongs inside the loops of the updates. */
bool strew_runs_inside(const strew_job *job, const strew_loop *loop);

/* The bytes of the target that one batch can address. */
static inline int64_t strew_job_reach(const strew_job *job) {
  return strew_mul_saturate(job->key_count, job->row_bytes * job->slice_rows.count);
}

/* The work of one update, or of one batch, in bytes moved. */
static inline int64_t strew_update_work(const strew_job *job) {
  return job->width * job->value_bytes * job->slice_rows.count + (int64_t)sizeof(int64_t);
}

static inline int64_t strew_batch_work(const strew_job *job) {
  return strew_mul_saturate(job->updates.count, strew_update_work(job));
}

#endif
