/* A gather's results are all independent, so threads take equal parts of them. */
#include "cpu/exec/feed.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  int64_t groups, pieces;
  bool nontemporal;
} state;

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t each = job->updates.count, left = job->batches.count * each;
  int64_t i = 0, first = 0, first_column = 0, end_column = job->width;
  if (s->groups * s->pieces > 1) {
    int64_t group = item / s->pieces, start = strew_part_start(left, s->groups, group);
    left = strew_part_start(left, s->groups, group + 1) - start;
    i = start / each;
    first = start % each;
    first_column = strew_part_start(job->width, s->pieces, item % s->pieces);
    end_column = strew_part_start(job->width, s->pieces, item % s->pieces + 1);
  }
  for (; left > 0; i++, first = 0) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_region region =
        strew_region_of(job, &batch, 0, job->key_count, job->row, first_column, end_column);
    strew_accumulation cells;
    strew_open(job, &region, NULL, &cells);
    if (job->batches.count > 1) strew_region_prefetch(job, &region);
    cells.updates.nontemporal = s->nontemporal;
    int64_t count = strew_min(left, each - first);
    strew_feed(job, &cells, &batch, first, first + count, false);
    left -= count;
  }
}

static void write_items(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->groups * s->pieces, run_item, argument);
}

/* Rows that follow each other can bypass the caches, in words of 4 bytes. Those shorter than a line
 * lose by it. */
static bool can_bypass(const strew_job *job) {
  const strew_problem *problem = job->problem;
  bool fits = job->bypasses_cache && job->row_bytes >= STREW_LINE_BYTES &&
              job->row->values == job->element_bytes &&
              job->updates.inner->values == job->row_bytes && (uintptr_t)problem->values % 4 == 0;
  for (int l = 0; fits && l < problem->loop_count; l++) {
    fits = &problem->loops[l] == job->row || problem->loops[l].values % 4 == 0;
  }
  return fits;
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  int64_t rows = job->batches.count * job->updates.count;
  state s = {job, strew_item_count(executor, rows, strew_update_work(job)), 1, false};
  if (s.groups < executor->threads) {
    s.pieces = strew_clamp(job->row_bytes / executor->thresholds.piece_bytes, 1,
                           strew_divide_up(executor->threads, s.groups));
  }
  s.nontemporal = s.pieces == 1 && can_bypass(job);
  return strew_transact(job, &(strew_schedule){executor->threads, NULL, write_items, &s, false});
}

static bool can_run(const strew_job *job) { return job->problem->gathers; }

const strew_strategy strew_read = {"read", can_run, run};
