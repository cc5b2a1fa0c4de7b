/* Each thread owns a range of keys, scans the index and applies the updates that are its own. That
 * repeats the scan on every thread, unless the keys cluster. A survey then shows which blocks of
 * updates concern which owner. */
#include "cpu/exec/feed.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_place batch;
  int64_t owners, *bounds;
  int64_t blocks, survey_items;
  strew_key_bounds *survey; /* It has an entry for each block of a tile's length, or is NULL. */
  char *buffer;             /* It serves all the owners, or is NULL. */
  bool takes_runs;
} state;

static void survey_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t length = job->executor.thresholds.tile;
  int64_t last = strew_part_start(s->blocks, s->survey_items, item + 1);
  for (int64_t block = strew_part_start(s->blocks, s->survey_items, item); block < last; block++) {
    int64_t end = strew_min((block + 1) * length, job->updates.count);
    s->survey[block] = strew_bound_keys(job, block * length, end);
  }
}

static void take_survey(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->survey_items, survey_part, argument);
}

typedef enum concern { NONE_MINE, SOME_MINE, ALL_MINE } concern;

static concern concern_of(strew_key_bounds bounds, int64_t first_key, int64_t end_key) {
  uint64_t low = bounds.low, high = bounds.high;
  if (high < (uint64_t)first_key || low >= (uint64_t)end_key) return NONE_MINE;
  return low >= (uint64_t)first_key && high < (uint64_t)end_key ? ALL_MINE : SOME_MINE;
}

static bool has_one_key(const state *s, int64_t block) {
  return block < s->blocks && s->survey[block].low == s->survey[block].high;
}

static bool starts_long_run(const state *s, int64_t block) {
  return s->takes_runs && has_one_key(s, block) && has_one_key(s, block + 1);
}

/* Inside a long run the survey has the key, so the index is read again only where one ends. Returns
 * the block after the runs that it applied. */
static int64_t feed_long_runs(const state *s, strew_accumulation *totals, int64_t block) {
  enum { ENOUGH_RUNS = 64 };
  const strew_job *job = s->job;
  int64_t first_key = totals->region.first_key, end_key = first_key + totals->region.key_count;
  int64_t keys[ENOUGH_RUNS + STREW_TILE], starts[ENOUGH_RUNS + STREW_TILE + 1], runs = 0;
  int64_t length = job->executor.thresholds.tile;
  for (; runs < ENOUGH_RUNS && (has_one_key(s, block) || has_one_key(s, block + 1)) &&
         concern_of(s->survey[block], first_key, end_key) == ALL_MINE;
       block++) {
    strew_tile tile;
    tile.keys = (const int64_t *)&s->survey[block].low;
    tile.span.count = 1;
    if (!has_one_key(s, block)) {
      strew_read_tile(job, &s->batch, block * length, job->updates.count, &tile);
    }
    for (int64_t i = 0; i < tile.span.count; i++) {
      if (runs > 0 && tile.keys[i] == keys[runs - 1]) continue;
      keys[runs] = tile.keys[i];
      starts[runs++] = block * length + i;
    }
  }
  starts[runs] = strew_min(block * length, job->updates.count);
  strew_apply_runs(job, totals, job->problem->values + s->batch.values, job->updates.inner->values,
                   keys, starts, runs);
  return block;
}

static void feed_surveyed(const state *s, strew_accumulation *totals) {
  int64_t first_key = totals->region.first_key, end_key = first_key + totals->region.key_count;
  int64_t length = s->job->executor.thresholds.tile, count = s->job->updates.count;
  for (int64_t block = 0, end; block < s->blocks; block = end) {
    concern mine = concern_of(s->survey[block], first_key, end_key);
    if (mine == ALL_MINE && starts_long_run(s, block)) {
      end = feed_long_runs(s, totals, block);
      continue;
    }
    end = block + 1;
    while (end < s->blocks && concern_of(s->survey[end], first_key, end_key) == mine &&
           !(mine == ALL_MINE && starts_long_run(s, end))) {
      end++;
    }
    if (mine == NONE_MINE) continue;
    strew_feed(s->job, totals, &s->batch, block * length, strew_min(end * length, count),
               mine == SOME_MINE);
  }
}

/* The gap between owners also leaves room for rounding. */
static int64_t buffer_offset(const state *s, int64_t owner) {
  int64_t bytes = strew_state_bytes(s->job, s->bounds[owner]);
  return strew_round_up(bytes, STREW_LINE_BYTES) + owner * STREW_BUFFER_GAP;
}

static void run_owner(void *argument, int64_t owner, int64_t worker) {
  (void)worker;
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t first_key = s->bounds[owner], end_key = s->bounds[owner + 1];
  if (first_key == end_key) return;
  strew_region region = strew_rows_of(job, &s->batch, first_key, end_key);
  strew_accumulation totals;
  strew_open(job, &region, s->buffer ? s->buffer + buffer_offset(s, owner) : NULL, &totals);
  if (s->survey) {
    totals.updates.far &= job->width > 1;
    feed_surveyed(s, &totals);
  } else {
    strew_feed(job, &totals, &s->batch, 0, job->updates.count, true);
  }
  strew_commit(job, &totals);
}

static void write_batches(void *argument) {
  state *s = argument;
  for (int64_t i = 0; i < s->job->batches.count; i++) {
    strew_nest_seek(&s->job->batches, i, &strew_origin, &s->batch);
    strew_execute(&s->job->executor, s->owners, run_owner, s);
  }
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  const strew_executor *executor = &job->executor;
  int64_t tile = executor->thresholds.tile;
  bool surveys = sample->clusters && !sample->has_strays && job->shares_index;
  /* More owners even out the threads, but each needs several runs to advance side by side. */
  int64_t each = job->width > 1 ? 4 : strew_clamp(job->key_count / executor->threads / 16, 1, 4);
  state s = {.job = job, .owners = executor->threads * (surveys ? each : 1)};
  s.bounds = strew_allocate_list(executor, s.owners + 1);
  if (!s.bounds) return strew_scratch_status(executor->env);
  strew_balance_keys(job, sample, s.owners, s.bounds);
  if (surveys) {
    s.takes_runs = job->updates.rank == 1 && strew_can_apply_runs(job);
    s.blocks = strew_divide_up(job->updates.count, tile);
    s.survey_items = strew_item_count(executor, s.blocks, tile * (int64_t)sizeof(int64_t));
    s.survey =
        strew_scratch_allocate(executor->env, strew_mul_saturate(s.blocks, sizeof *s.survey));
  }
  bool is_buffered = !job->method.is_stateless || strew_is_crowded(job);
  if (is_buffered) s.buffer = strew_scratch_allocate(executor->env, buffer_offset(&s, s.owners));
  return strew_transact(job, &(strew_schedule){executor->threads, surveys ? take_survey : NULL,
                                               write_batches, &s, is_buffered});
}

static bool can_run(const strew_job *job) {
  return !job->problem->gathers && (job->method.is_stateless || strew_can_buffer_batch(job));
}

const strew_strategy strew_owners = {"owners", can_run, run};
