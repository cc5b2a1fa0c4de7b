/* "masked": a mask meets each cell at most once, so threads take chunks of it, and its keys are
 * never listed in full. */
#include "core/error.h"
#include "cpu/masks.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct masking {
  strew_job *job;
  strew_mask_chunks chunks;
} masking;

typedef struct batch_run {
  const strew_job *job;
  strew_sink sink;
  char *values;
} batch_run;

static void apply(void *argument, const int64_t *keys, int64_t count, int64_t position) {
  batch_run *b = argument;
  int64_t stride = b->job->updates.inner->values;
  strew_sink_push(b->job, &b->sink, keys, NULL, count, b->values + position * stride, stride);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const masking *m = argument;
  const strew_job *job = m->job;
  strew_place batch;
  strew_nest_seek(&job->batches, item / m->chunks.count, &strew_origin, &batch);
  strew_region region = strew_rows_of(job, &batch, 0, job->key_count);
  batch_run b = {.job = job, .values = job->problem->values + batch.values};
  strew_sink_open(job, &region, NULL, &b.sink);
  bool is_dense = job->updates.count >= job->problem->terms->operand->count / 8;
  b.sink.updates.far &= job->width > 1 || !is_dense; /* the listing has prefetched those */
  strew_list_chunk(&m->chunks, item % m->chunks.count, apply, &b);
}

static strew_status run(strew_job *job) {
  masking m;
  m.job = job;
  STREW_TRY(strew_job_begin(job, 0));
  strew_cut_mask(&job->crew, job->problem->terms, &m.chunks);
  if (job->batches.count == 1) m.chunks.cells = (strew_plane){job->table, job->key_stride, 0};
  strew_crew_run(&job->crew, job->batches.count * m.chunks.count, run_item, &m);
  return STREW_OK;
}

/* With many batches, listing the keys once is cheaper than scanning the mask for each. */
static bool can_run(const strew_job *job) {
  const strew_term *term = job->problem->terms;
  return job->problem->term_count == 1 && !term->index && job->is_plain && job->updates.rank <= 1 &&
         job->updates.count == term->mask.count && job->batches.count <= 4;
}

const strew_strategy strew_masked = {"masked", can_run, run};
