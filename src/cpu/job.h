/* A problem as the strategies see it: independent batches, each a sequence of updates, each a row
 * of `width` elements that goes to the row of the table that its key names. */
#ifndef STREW_CPU_JOB_H
#define STREW_CPU_JOB_H

#include "cpu/crew.h"
#include "cpu/nest.h"

typedef struct strew_job {
  strew_crew crew;
  strew_problem *problem;
  const strew_type_kernels *type;
  strew_op op;
  int64_t item_bytes;

  strew_nest batches, updates;
  const strew_loop *row; /* of one iteration if the updates are scalars */
  int64_t width, row_bytes;
  bool shares_index; /* every batch has the same keys */

  /* key = key_origin + sum(resolved index * factors[term]), and lies in [0, key_count). */
  char *table; /* the row of key 0 */
  int64_t key_count, key_stride, key_origin;
  int64_t factors[STREW_MAX_TERMS];
  bool is_dense;   /* every key names a row of the table */
  bool has_keys;   /* the one index holds the keys themselves, barring negative and bad values */
  bool is_plain;   /* updates can be applied to the table as they come, with no other state */
  bool is_crowded; /* there are many updates to a key */
  bool streams;    /* the output is too large to be worth caching */
  bool copies_in;  /* the strategy copies the data to the output, piece by piece */
  atomic_bool met_bad_index;
} strew_job;

static inline strew_reduce strew_reduce_of(const strew_problem *problem) {
  if (problem->reduction->finish == STREW_FINISH_MEAN) return STREW_MEAN;
  return (strew_reduce)problem->reduction->combine;
}

void strew_job_init(strew_job *job, const strew_crew *crew, strew_problem *problem);

/* What a strategy sees to itself, so that strew_job_begin need not. */
enum {
  STREW_CHECKS_FIRST = 1, /* it decodes every key before its first write */
  STREW_COPIES_IN = 2,    /* it copies every piece of the data if `copies_in` ends up set */
  STREW_UNDOES = 4        /* it takes back its writes if it meets a bad index */
};

/* Whether to keep the old cells and put them back after a bad index, rather than read a larger
 * index twice. A buffer then holds the cells' own bits. */
bool strew_backup_pays(const strew_job *job);

/* Call once, with all scratch allocated and before any write. Nothing fails after it, except on a
 * bad index under STREW_CHECKS_FIRST or STREW_UNDOES, or with a new output. */
strew_status strew_job_begin(strew_job *job, unsigned promises);

static inline strew_status strew_job_status(strew_job *job) {
  return atomic_load_explicit(&job->met_bad_index, memory_order_relaxed) ? STREW_ERROR_INDEX
                                                                         : STREW_OK;
}

/* The keys of `count` iterations from `at` along a loop; at most STREW_TILE. They are in `buffer`
 * or in the index. If some are STREW_DROPPED, it sets *has_drops. */
const int64_t *strew_job_keys(strew_job *job, const strew_place *at, const strew_loop *along,
                              int64_t count, int64_t *buffer, bool *has_drops);

/* The next tile of a batch's updates, from number `first` and ending by `end`. */
typedef struct strew_tile {
  strew_place at;
  const int64_t *keys;
  int64_t count;
  bool has_drops;
  int64_t buffer[STREW_TILE];
} strew_tile;

void strew_job_tile(strew_job *job, const strew_place *batch, int64_t first, int64_t end,
                    strew_tile *tile);

/* The bytes of the table that one batch can address. */
static inline int64_t strew_job_reach(const strew_job *job) {
  return strew_mul_saturate(job->key_count, job->row_bytes);
}

/* The work of one update, or of one batch, in bytes moved. */
static inline int64_t strew_update_work(const strew_job *job) {
  return job->row_bytes + (int64_t)sizeof(int64_t);
}

static inline int64_t strew_batch_work(const strew_job *job) {
  return strew_mul_saturate(job->updates.count, strew_update_work(job));
}

#endif
