/* "short_lanes": many batches of a few updates each, as with top-k or one-hot indices. One kernel
 * call takes a run of batches, since setting up for each would cost more than its updates. */
#include "core/error.h"
#include "cpu/grid.h"
#include "cpu/strategy.h"

typedef struct running {
  strew_job *job;
  int64_t items;
} running;

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const running *r = argument;
  strew_job *job = r->job;
  int64_t end = strew_part_start(job->batches.count, r->items, item + 1);
  for (int64_t i = strew_part_start(job->batches.count, r->items, item); i < end;) {
    strew_grid grid = {
        .down = job->batches.inner, .across = job->updates.inner, .width = job->updates.count};
    grid.rows = strew_min(strew_nest_seek(&job->batches, i, &strew_origin, &grid.at), end - i);
    i += grid.rows;
    strew_region region = strew_rows_of(job, &grid.at, 0, job->key_count);
    strew_sink sink;
    strew_sink_open(job, &region, NULL, &sink);
    sink.updates.cell_pitch = grid.down->target;
    strew_feed_grid(job, &sink, &grid);
  }
}

static strew_status run(strew_job *job) {
  running r = {job, strew_crew_items(&job->crew, job->batches.count, strew_batch_work(job))};
  STREW_TRY(strew_job_begin(job, 0));
  strew_crew_run(&job->crew, r.items, run_item, &r);
  return strew_job_status(job);
}

static bool can_run(const strew_job *job) {
  return job->is_plain && job->width == 1 && job->batches.rank > 0 && job->updates.rank <= 1 &&
         job->updates.count <= job->crew.limits->tile;
}

const strew_strategy strew_short_lanes = {"short_lanes", can_run, run};
