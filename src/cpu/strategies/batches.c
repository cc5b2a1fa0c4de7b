/* "direct" and "buffered": a thread takes whole batches, or a piece of every row of one. */
#include "core/error.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct batching {
  strew_job *job;
  int64_t groups, pieces;
  strew_shares buffers;
  char *backup; /* the old cells of every batch, if they stand in for a check of the index */
  bool restores;
} batching;

static void run_item(void *argument, int64_t item, int64_t worker) {
  const batching *b = argument;
  strew_job *job = b->job;
  int64_t first = 0, end = job->batches.count, first_column = 0, end_column = job->width;
  if (b->groups * b->pieces > 1) {
    first = strew_part_start(end, b->groups, item / b->pieces);
    end = strew_part_start(end, b->groups, item / b->pieces + 1);
    first_column = strew_part_start(job->width, b->pieces, item % b->pieces);
    end_column = strew_part_start(job->width, b->pieces, item % b->pieces + 1);
  }
  void *buffer = b->buffers.first ? strew_share_of(b->buffers, worker) : NULL;
  for (int64_t i = first; i < end; i++) {
    strew_place batch;
    strew_nest_seek(&job->batches, i, &strew_origin, &batch);
    strew_region region =
        strew_region_of(job, &batch, 0, job->key_count, job->row, first_column, end_column);
    if (b->backup) {
      strew_plane old = {b->backup + i * strew_job_reach(job), job->item_bytes, job->item_bytes};
      strew_region_copy(job, &region, b->restores ? region.table : old,
                        b->restores ? old : region.table, !b->restores);
      if (b->restores) continue;
    }
    strew_sink sink;
    strew_sink_open(job, &region, buffer, &sink);
    if (job->batches.count > 1 && !b->backup) strew_sink_warm(job, &sink);
    strew_sink_feed(job, &sink, &batch, 0, job->updates.count, false);
    if (strew_job_status(job) != STREW_OK && !b->backup) return;
    strew_sink_commit(job, &sink);
  }
}

static strew_status run(strew_job *job, bool buffers) {
  strew_crew *crew = &job->crew;
  batching b = {.job = job, .groups = 1, .pieces = 1};
  bool fills_threads = true;
  if (crew->threads > 1) {
    int64_t copied = job->problem->data ? strew_job_reach(job) : 0;
    b.groups = strew_crew_items(crew, job->batches.count, strew_batch_work(job) + copied);
    b.pieces = strew_clamp(job->row_bytes / crew->limits->piece_bytes, 1,
                           strew_divide_up(crew->threads, b.groups));
    fills_threads = b.groups * b.pieces >= crew->threads;
    crew->threads = strew_min(crew->threads, b.groups * b.pieces);
  }
  unsigned promises = fills_threads ? STREW_COPIES_IN : 0;
  if (buffers) {
    int64_t width = strew_divide_up(job->width, b.pieces);
    b.buffers = strew_crew_shares(crew, crew->threads,
                                  strew_buffer_bytes(job, job->key_count, width, false));
    if (job->batches.count == 1 && b.pieces == 1) promises |= STREW_CHECKS_FIRST;
  }
  if (job->width == 1 && strew_backup_pays(job)) {
    b.backup = strew_scratch_allocate(crew->call,
                                      strew_mul_saturate(job->batches.count, strew_job_reach(job)));
    promises |= STREW_UNDOES;
  }
  STREW_TRY(strew_job_begin(job, promises));
  strew_crew_run(crew, b.groups * b.pieces, run_item, &b);
  b.restores = b.backup && strew_job_status(job) != STREW_OK;
  if (b.restores) strew_crew_run(crew, b.groups * b.pieces, run_item, &b);
  return strew_job_status(job);
}

static bool can_run_direct(const strew_job *job) { return !job->problem->gathers && job->is_plain; }

static bool can_run_buffered(const strew_job *job) {
  return !job->problem->gathers && strew_can_buffer(job) &&
         strew_buffer_bytes(job, job->key_count, job->width, false) <=
             strew_buffer_budget(job, job->width);
}

static strew_status run_direct(strew_job *job) { return run(job, false); }
static strew_status run_buffered(strew_job *job) { return run(job, true); }

const strew_strategy strew_direct = {"direct", can_run_direct, run_direct};
const strew_strategy strew_buffered = {"buffered", can_run_buffered, run_buffered};
