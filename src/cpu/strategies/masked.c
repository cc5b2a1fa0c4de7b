/* A mask meets each cell at most once, so threads take chunks of it, and its keys are never listed
 * in full. */
#include "cpu/exec/apply.h"
#include "cpu/index/masks.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_mask_chunks chunks;
} state;

typedef struct batch_state {
  const strew_job *job;
  strew_accumulation totals;
  char *values;
} batch_state;

static void apply(void *argument, const int64_t *keys, int64_t count, int64_t position) {
  batch_state *b = argument;
  int64_t stride = b->job->updates.inner->values;
  strew_update_list list = {
      .keys = keys, .count = count, .values = b->values + position * stride, .stride = stride};
  strew_apply(b->job, &b->totals, &list);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const state *s = argument;
  const strew_job *job = s->job;
  strew_place batch;
  strew_nest_seek(&job->batches, item / s->chunks.count, &strew_origin, &batch);
  strew_region region = strew_rows_of(job, &batch, 0, job->key_count);
  batch_state b = {.job = job, .values = job->problem->values + batch.values};
  strew_open(job, &region, NULL, &b.totals);
  /* Listing a dense mask prefetches its scalars already. */
  bool is_dense = job->updates.count >= job->problem->terms->operand->count / 8;
  b.totals.updates.far &= job->width > 1 || !is_dense;
  strew_list_chunk(&s->chunks, item % s->chunks.count, apply, &b);
}

static void write_chunks(void *argument) {
  state *s = argument;
  const strew_job *job = s->job;
  strew_cut_mask(&job->executor, job->problem->terms, &s->chunks);
  if (job->batches.count == 1) s->chunks.cells = (strew_plane){job->target, job->key_stride, 0};
  strew_execute(&job->executor, job->batches.count * s->chunks.count, run_item, s);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  state s;
  s.job = job;
  return strew_transact(job,
                        &(strew_schedule){job->executor.threads, NULL, write_chunks, &s, false});
}

/* With many batches, listing the keys once is cheaper than scanning the mask for each. */
static bool can_run(const strew_job *job) {
  const strew_term *term = job->problem->terms;
  return job->problem->term_count == 1 && term->operand->dtype == STREW_BOOL && !term->index &&
         job->method.is_stateless && job->updates.rank <= 1 &&
         job->updates.count == term->mask.count && job->batches.count <= 4;
}

const strew_strategy strew_masked = {"masked", can_run, run};
