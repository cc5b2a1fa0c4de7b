/* Float totals must meet their updates in order, but hits can be counted apart from that. So one
 * thread runs the plain loop while a second counts. */
#include <string.h>

#include "cpu/exec/feed.h"
#include "cpu/exec/tallies.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_buffers buffers; /* The first holds the totals, and the second the hits. */
  strew_accumulation totals;
} state;

static void count_hits(const strew_job *job, uint32_t *hits) {
  enum { LINE = STREW_LINE_BYTES / sizeof(int64_t) };
  memset(hits, 0, (size_t)job->key_count * sizeof *hits);
  strew_tile tile;
  for (int64_t i = 0; i < job->updates.count; i += tile.span.count) {
    strew_read_tile(job, &strew_origin, i, job->updates.count, &tile);
    const int64_t *keys = tile.keys, count = tile.span.count;
    /* The next tile of the index then arrives while this one is counted. */
    int64_t lead = keys == tile.buffer ? 0 : count, j = 0;
    for (; !tile.has_drops && j + LINE <= count; j += LINE) {
      __builtin_prefetch(strew_row_address(keys + j, (uint64_t)lead, sizeof *keys), 0, 2);
#pragma GCC unroll 8
      for (int k = 0; k < LINE; k++) hits[keys[j + k]]++;
    }
    for (; j < count; j++) {
      if (keys[j] != STREW_DROPPED) hits[keys[j]]++;
    }
  }
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  state *s = argument;
  const strew_job *job = s->job;
  if (item == 1) {
    count_hits(job, strew_buffer_at(s->buffers, 1));
    return;
  }
  strew_region region = strew_rows_of(job, &strew_origin, 0, job->key_count);
  strew_open(job, &region, strew_buffer_at(s->buffers, 0), &s->totals);
  s->totals.counts_apart = true;
  strew_feed(job, &s->totals, &strew_origin, 0, job->updates.count, false);
}

static void write_pair(void *argument) {
  state *s = argument;
  strew_execute(&s->job->executor, 2, run_item, s);
  s->totals.hits = strew_buffer_at(s->buffers, 1);
  if (!strew_is_plain(s->job->problem)) strew_set_tally_counts(s->job, &s->totals, s->totals.hits);
  strew_commit(s->job, &s->totals);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  state s = {
      .job = job,
      .buffers = strew_allocate_buffers(executor, 2, strew_state_bytes(job, job->key_count))};
  int64_t threads = strew_min(executor->threads, 2);
  return strew_transact(job, &(strew_schedule){threads, NULL, write_pair, &s, true});
}

/* Whether the job needs counts, and the keys alone give them. */
static bool counts_keys(const strew_job *job) {
  const strew_method *method = &job->method;
  if (strew_is_plain(job->problem)) {
    return !method->is_stateless && !method->starts_from_first &&
           method->hits == STREW_HITS_COUNTED;
  }
  return job->width == 1 && method->combine == STREW_COMBINE_SUM &&
         !job->problem->tallying->skips_nan;
}

static bool can_run(const strew_job *job) {
  return job->batches.count == 1 && counts_keys(job) && strew_can_buffer(job) &&
         strew_state_bytes(job, job->key_count) <= strew_buffer_budget(job, job->width) / 2;
}

const strew_strategy strew_paired = {"paired", can_run, run};
