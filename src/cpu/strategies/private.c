/* Where order cannot matter, each thread reduces some of the updates into totals of its own, and
 * those are then merged. */
#include "cpu/exec/feed.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_place batch;
  int64_t copies, items, merge_items;
  strew_buffers buffers;
  strew_accumulation *totals;
} state;

static void open_copy(void *argument, int64_t copy, int64_t worker) {
  (void)worker;
  const state *s = argument;
  strew_region region = strew_rows_of(s->job, &s->batch, 0, s->job->key_count);
  (copy == 0 ? strew_open : strew_open_partial)(s->job, &region, strew_buffer_at(s->buffers, copy),
                                                &s->totals[copy]);
}

static void reduce_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  int64_t count = s->job->updates.count;
  strew_feed(s->job, &s->totals[worker], &s->batch, strew_part_start(count, s->items, item),
             strew_part_start(count, s->items, item + 1), false);
}

static void merge_keys(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const state *s = argument;
  int64_t keys = s->job->key_count;
  strew_merge(s->job, s->totals, s->copies, strew_part_start(keys, s->merge_items, item),
              strew_part_start(keys, s->merge_items, item + 1));
}

static void write_batches(void *argument) {
  state *s = argument;
  const strew_executor *executor = &s->job->executor;
  for (int64_t i = 0; i < s->job->batches.count; i++) {
    strew_nest_seek(&s->job->batches, i, &strew_origin, &s->batch);
    strew_execute(executor, s->copies, open_copy, s);
    strew_align_hits(s->totals, s->copies);
    strew_execute_on(executor, s->copies, s->items, reduce_item, s);
    strew_align_hits(s->totals, s->copies);
    strew_execute(executor, s->merge_items, merge_keys, s);
  }
}

static int64_t copy_bytes(const strew_job *job) {
  return strew_buffer_bytes(job, job->key_count, job->width, false);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  /* Each copy is cleared and merged, which its part of the updates has to pay for. */
  int64_t affordable = strew_min(strew_buffer_budget(job, job->width) / copy_bytes(job),
                                 strew_max(job->updates.count / job->key_count / 2, 2));
  state s = {.job = job, .copies = strew_min(executor->threads, affordable)};
  s.items = strew_item_count(executor, job->updates.count, strew_update_work(job));
  s.merge_items = strew_item_count(executor, job->key_count, s.copies * job->row_bytes);
  s.buffers = strew_allocate_buffers(executor, s.copies, copy_bytes(job));
  s.totals = strew_scratch_allocate(executor->env, s.copies * (int64_t)sizeof *s.totals);
  return strew_transact(job, &(strew_schedule){executor->threads, NULL, write_batches, &s, true});
}

static bool can_run(const strew_job *job) {
  return job->method.reorders && job->method.has_identity && strew_can_buffer(job) &&
         copy_bytes(job) <= strew_buffer_budget(job, job->width);
}

const strew_strategy strew_private = {"private", can_run, run};
