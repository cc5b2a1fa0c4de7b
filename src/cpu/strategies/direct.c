/* The loop as it is written. A thread takes whole batches, or a piece of every row of one. */
#include "cpu/exec/feed.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  int64_t groups, pieces;
  bool is_cached; /* The rows are so few, or so much in order, that prefetching would only cost. */
  strew_buffers buffers;
} state;

static void run_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t first = 0, end = job->batches.count, first_column = 0, end_column = job->width;
  if (s->groups * s->pieces > 1) {
    first = strew_part_start(end, s->groups, item / s->pieces);
    end = strew_part_start(end, s->groups, item / s->pieces + 1);
    first_column = strew_part_start(job->width, s->pieces, item % s->pieces);
    end_column = strew_part_start(job->width, s->pieces, item % s->pieces + 1);
  }
  for (int64_t i = first; i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_region region =
        strew_region_of(job, &batch, 0, job->key_count, job->row, first_column, end_column);
    strew_accumulation totals;
    strew_open(job, &region, strew_buffer_at(s->buffers, worker), &totals);
    totals.updates.far &= !s->is_cached;
    strew_feed(job, &totals, &batch, 0, job->updates.count, false);
    strew_commit(job, &totals);
  }
}

static void write_items(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->groups * s->pieces, run_item, argument);
}

/* Building each batch of a large new output in a cached buffer saves reading the output first. */
static bool buffer_pays(const strew_job *job) {
  return job->bypasses_cache && job->width == 1 && job->batches.count > 1 &&
         strew_job_reach(job) <= job->executor.thresholds.core_bytes &&
         job->updates.count >= job->key_count / 2 && strew_can_buffer_batch(job);
}

/* Where columns lie further apart than keys do, an update meets a line of each. Returns how many
 * pieces keep those lines cached for the next update. */
static int64_t cached_pieces(const strew_job *job) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t step = strew_abs(job->row->target);
  if (job->width == 1 || step <= strew_abs(job->key_stride) || job->updates.count == 1) return 1;
  return strew_min(strew_mul_saturate(job->width, step) / (thresholds->core_bytes / 2),
                   job->row_bytes / thresholds->piece_bytes);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  const strew_executor *executor = &job->executor;
  state s = {
      .job = job, .groups = 1, .pieces = 1, .is_cached = sample->is_cached || sample->has_runs};
  if (executor->threads > 1) {
    int64_t copied = job->problem->data ? strew_job_reach(job) : 0;
    s.groups = strew_item_count(executor, job->batches.count, strew_batch_work(job) + copied);
    s.pieces = strew_clamp(job->row_bytes / executor->thresholds.piece_bytes, 1,
                           strew_divide_up(executor->threads, s.groups));
  }
  if (cached_pieces(job) > s.pieces) {
    s.pieces = cached_pieces(job);
    if (s.pieces >= executor->threads) s.groups = 1; /* Batches may share those lines too. */
  }
  int64_t threads = strew_min(executor->threads, s.groups * s.pieces);
  if (!job->method.is_stateless || buffer_pays(job) || (threads > 1 && strew_is_crowded(job))) {
    int64_t width = strew_divide_up(job->width, s.pieces);
    s.buffers = strew_allocate_buffers(executor, threads,
                                       s.pieces == 1
                                           ? strew_state_bytes(job, job->key_count)
                                           : strew_buffer_bytes(job, job->key_count, width, false));
  }
  /* If threads would idle here, they can still share a copy of the data beforehand. */
  bool opens_every_cell = threads == executor->threads || !job->method.is_stateless;
  return strew_transact(job, &(strew_schedule){threads, NULL, write_items, &s, opens_every_cell});
}

static bool can_run(const strew_job *job) {
  if (job->problem->gathers) return false;
  if (job->method.is_stateless) return true;
  bool may_cut_rows = job->row_bytes / 2 >= job->executor.thresholds.piece_bytes;
  return strew_can_buffer_batch(job) &&
         (!may_cut_rows || strew_buffer_bytes(job, job->key_count, job->width, false) <=
                               strew_buffer_budget(job, job->width));
}

const strew_strategy strew_direct = {"direct", can_run, run};
