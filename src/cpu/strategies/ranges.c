/* A plan that knows each group to be a range of positions, as one from offsets does. Threads take
 * whole groups, and no index is read at all. */
#include "core/offsets.h"
#include "cpu/exec/apply.h"
#include "cpu/group/plan.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  const int64_t *offsets;
  int64_t groups; /* These divide the batches among items. */
  int64_t spans;  /* These divide the keys of each batch. */
  int64_t block;  /* This many keys are open at a time. */
  strew_buffers buffers;
} state;

static void apply_as_runs(const state *s, strew_accumulation *totals, const char *values) {
  int64_t keys[STREW_TILE], end = totals->region.first_key + totals->region.key_count;
  for (int64_t key = totals->region.first_key, count; key < end; key += count) {
    count = strew_min(end - key, STREW_TILE);
    for (int64_t i = 0; i < count; i++) keys[i] = key + i;
    strew_apply_runs(s->job, totals, values, s->job->updates.inner->values, keys, s->offsets + key,
                     count);
  }
}

static void set_hits(const state *s, strew_accumulation *totals) {
  const int64_t *offsets = s->offsets + totals->region.first_key;
  uint32_t *hits = strew_hits_of(totals);
  for (int64_t i = 0; i < totals->region.key_count; i++) {
    hits[i] = (uint32_t)(offsets[i + 1] - offsets[i]);
  }
}

static void run_block(const state *s, const strew_place *batch, int64_t key, int64_t end_key,
                      void *buffer) {
  const strew_job *job = s->job;
  const strew_thresholds *thresholds = &job->executor.thresholds;
  strew_region region = strew_rows_of(job, batch, key, end_key);
  strew_accumulation totals;
  strew_open(job, &region, buffer, &totals);
  totals.counts_apart = totals.hits_kind != STREW_HITS_IGNORED && !job->method.starts_from_first;
  if (totals.counts_apart) set_hits(s, &totals);
  char *values = job->problem->values + batch->values;
  int64_t first = s->offsets[key], end = s->offsets[end_key], stride = job->updates.inner->values;
  if (strew_can_apply_runs(job) && end - first >= (end_key - key) * thresholds->run / 4) {
    apply_as_runs(s, &totals, values);
    first = end;
  }
  int64_t keys[STREW_TILE + STREW_EXPANSION_SLACK];
  for (int64_t count; first < end; first += count) {
    count = strew_min(end - first, thresholds->tile);
    key = strew_expand_offsets(s->offsets, job->key_count, key, first, count, keys);
    strew_update_list list = {.keys = keys,
                              .count = count,
                              .values = values + first * stride,
                              .stride = stride,
                              .first = first};
    strew_apply(job, &totals, &list);
  }
  strew_commit(job, &totals);
}

/* Spans have about as many updates each. */
static int64_t span_start(const state *s, int64_t span) {
  if (span == 0) return 0;
  int64_t position = strew_part_start(s->job->updates.count, s->spans, span);
  return strew_group_at(s->offsets, s->job->key_count, position);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t group = item / s->spans, end = strew_part_start(job->batches.count, s->groups, group + 1);
  int64_t first_key = span_start(s, item % s->spans), end_key = span_start(s, item % s->spans + 1);
  for (int64_t i = strew_part_start(job->batches.count, s->groups, group); i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    for (int64_t key = first_key; key < end_key; key += s->block) {
      run_block(s, &batch, key, strew_min(key + s->block, end_key),
                strew_buffer_at(s->buffers, worker));
    }
  }
}

static void write_items(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->groups * s->spans, run_item, argument);
}

static int64_t total_row_bytes(const strew_job *job) {
  return strew_mul_saturate(job->width, job->method.accumulator_bytes);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  state s = {.job = job, .offsets = strew_plan_of(job)->offsets};
  s.groups = strew_item_count(executor, job->batches.count, strew_batch_work(job));
  s.spans = strew_divide_up(strew_item_count(executor, job->updates.count, strew_update_work(job)),
                            s.groups);
  s.block =
      strew_clamp(executor->thresholds.core_bytes / 8 / total_row_bytes(job), 1, job->key_count);
  int64_t threads = strew_min(executor->threads, s.groups * s.spans);
  if (!job->method.is_stateless) {
    s.buffers = strew_allocate_buffers(executor, threads, strew_state_bytes(job, s.block));
  }
  return strew_transact(job, &(strew_schedule){threads, NULL, write_items, &s, true});
}

static bool can_run(const strew_job *job) {
  const strew_plan *plan = strew_plan_of(job);
  /* It visits every group, which in place the updates have to pay for. */
  bool is_affordable = job->problem->data || job->key_count / 8 <= job->updates.count;
  return plan && plan->offsets && !job->problem->gathers && is_affordable &&
         (job->method.is_stateless ||
          (strew_can_buffer(job) && total_row_bytes(job) <= job->executor.thresholds.core_bytes));
}

const strew_strategy strew_ranges = {"ranges", can_run, run};
