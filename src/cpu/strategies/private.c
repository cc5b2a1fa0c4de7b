/* "private": where order cannot matter, each thread reduces some of the updates into a buffer
 * of its own, and the buffers are merged. */
#include "core/error.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct sharing {
  strew_job *job;
  strew_place batch;
  int64_t shares, items, merge_items;
  strew_shares buffers;
  strew_sink *sinks;
} sharing;

static void open_share(void *argument, int64_t share, int64_t worker) {
  (void)worker;
  const sharing *s = argument;
  strew_job *job = s->job;
  strew_region region = strew_rows_of(job, &s->batch, 0, job->key_count);
  strew_sink sink;
  if (share == 0) {
    strew_sink_open(job, &region, strew_share_of(s->buffers, share), &sink);
  } else {
    strew_sink_open_blank(job, &region, strew_share_of(s->buffers, share), &sink);
  }
  s->sinks[share] = sink;
}

static void reduce_item(void *argument, int64_t item, int64_t worker) {
  const sharing *s = argument;
  strew_sink sink = s->sinks[worker];
  int64_t count = s->job->updates.count;
  strew_sink_feed(s->job, &sink, &s->batch, strew_part_start(count, s->items, item),
                  strew_part_start(count, s->items, item + 1), false);
}

static void merge_keys(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const sharing *s = argument;
  int64_t keys = s->job->key_count;
  strew_sink_merge(s->job, s->sinks, s->shares, strew_part_start(keys, s->merge_items, item),
                   strew_part_start(keys, s->merge_items, item + 1));
}

static strew_status run(strew_job *job) {
  const strew_crew *crew = &job->crew;
  int64_t bytes = strew_buffer_bytes(job, job->key_count, job->width, false);
  /* Each buffer is cleared and merged, which its share of the updates has to pay for. */
  int64_t affordable = strew_min(strew_buffer_budget(job, job->width) / bytes,
                                 strew_max(job->updates.count / job->key_count / 2, 2));
  sharing s = {.job = job, .shares = strew_min(crew->threads, affordable)};
  strew_crew reducers = *crew;
  reducers.threads = s.shares;
  s.items = strew_crew_items(&reducers, job->updates.count, strew_update_work(job));
  s.merge_items = strew_crew_items(crew, job->key_count, s.shares * job->row_bytes);
  s.buffers = strew_crew_shares(crew, s.shares, bytes);
  s.sinks = strew_scratch_allocate(crew->call, s.shares * (int64_t)sizeof *s.sinks);
  STREW_TRY(strew_job_begin(job, job->batches.count == 1 ? STREW_CHECKS_FIRST : 0));
  for (int64_t i = 0; i < job->batches.count; i++) {
    strew_nest_seek(&job->batches, i, &strew_origin, &s.batch);
    strew_crew_run(crew, s.shares, open_share, &s);
    strew_crew_run(&reducers, s.items, reduce_item, &s);
    STREW_TRY(strew_job_status(job));
    strew_crew_run(crew, s.merge_items, merge_keys, &s);
  }
  return STREW_OK;
}

static bool can_run(const strew_job *job) {
  const strew_problem *problem = job->problem;
  char identity[STREW_MAX_ELEMENT_BYTES];
  bool is_exact = problem->dtype < STREW_FLOAT16 || job->op >= STREW_OP_MIN;
  return strew_reduce_of(problem) != STREW_ASSIGN && (is_exact || problem->any_order) &&
         job->type->identity(job->op, identity) && strew_buffered.can_run(job);
}

const strew_strategy strew_private = {"private", can_run, run};
