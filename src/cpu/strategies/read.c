/* "read": a gather's results are all independent, so threads take equal runs of them. */
#include "core/error.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct reading {
  strew_job *job;
  int64_t groups, pieces;
  bool streams;
} reading;

static void run_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const reading *r = argument;
  strew_job *job = r->job;
  int64_t group = item / r->pieces, piece = item % r->pieces;
  int64_t each = job->updates.count, total = job->batches.count * each;
  int64_t start = strew_part_start(total, r->groups, group);
  int64_t left = strew_part_start(total, r->groups, group + 1) - start;
  int64_t first_column = strew_part_start(job->width, r->pieces, piece);
  int64_t end_column = strew_part_start(job->width, r->pieces, piece + 1);
  for (int64_t i = start / each, first = start % each; left > 0; i++, first = 0) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_region region =
        strew_region_of(job, &batch, 0, job->key_count, job->row, first_column, end_column);
    strew_sink sink;
    strew_sink_open(job, &region, NULL, &sink);
    if (job->batches.count > 1) strew_sink_warm(job, &sink);
    if (r->streams) sink.updates.op = STREW_OP_STREAM;
    int64_t count = strew_min(left, each - first);
    strew_sink_feed(job, &sink, &batch, first, first + count, false);
    left -= count;
  }
}

/* Rows that follow each other can bypass the caches, in words of 4 bytes. Scalars gain nothing. */
static bool can_stream(const strew_job *job) {
  const strew_problem *problem = job->problem;
  bool fits = job->streams && job->width > 1 && job->row->values == job->item_bytes &&
              job->updates.inner->values == job->row_bytes && (uintptr_t)problem->values % 4 == 0;
  for (int l = 0; l < problem->loop_count; l++) {
    fits &= &problem->loops[l] == job->row || problem->loops[l].values % 4 == 0;
  }
  return fits;
}

static strew_status run(strew_job *job) {
  const strew_crew *crew = &job->crew;
  int64_t rows = job->batches.count * job->updates.count;
  reading r = {job, strew_crew_items(crew, rows, strew_update_work(job)), 1, false};
  r.pieces = strew_clamp(job->row_bytes / crew->limits->piece_bytes, 1,
                         strew_divide_up(crew->threads, r.groups));
  r.streams = r.pieces == 1 && can_stream(job);
  STREW_TRY(strew_job_begin(job, 0));
  strew_crew_run(crew, r.groups * r.pieces, run_item, &r);
  return strew_job_status(job);
}

static bool can_run(const strew_job *job) { return job->problem->gathers; }

const strew_strategy strew_read = {"read", can_run, run};
