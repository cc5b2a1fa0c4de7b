/* "columns" and "tiles": lanes that lie side by side, as when an outer axis is indexed. A thread
 * takes a block of them through all their updates; "tiles" first packs the block, because cells a
 * power of two apart evict each other from the caches. */
#include "core/error.h"
#include "cpu/grid.h"
#include "cpu/strategy.h"

typedef struct blocking {
  strew_job *job;
  strew_nest outer; /* the batch loops but for the lanes */
  int64_t width, blocks;
  int64_t lead;  /* lanes that the first block lacks */
  int64_t slabs; /* a gather's updates can be shared out too */
  int64_t items;
  strew_shares buffers;
  strew_shares backups; /* by block: its old cells, if they stand in for a check of the index */
  bool restores;
} blocking;

static void run_block(const blocking *b, int64_t unit, void *buffer) {
  strew_job *job = b->job;
  const strew_loop *lanes = job->batches.inner;
  int64_t slab = unit % b->slabs, block = unit / b->slabs;
  int64_t start = block % b->blocks * b->width - b->lead;
  int64_t first_lane = strew_max(start, 0), end_lane = strew_min(start + b->width, lanes->count);
  strew_place batch;
  strew_nest_seek(&b->outer, block / b->blocks, &strew_origin, &batch);
  strew_region region =
      strew_region_of(job, &batch, 0, job->key_count, lanes, first_lane, end_lane);
  strew_advance(&batch, lanes, job->problem->term_count, first_lane);
  strew_plane backup = {b->backups.first ? strew_share_of(b->backups, block) : NULL,
                        region.width * job->item_bytes, job->item_bytes};
  if (b->restores) {
    strew_region_copy(job, &region, region.table, backup, false);
    return;
  }
  strew_sink sink;
  strew_sink_open(job, &region, buffer, &sink);
  if (backup.at) strew_region_copy(job, &region, backup, sink.updates.cells, true);
  int64_t end = strew_part_start(job->updates.count, b->slabs, slab + 1);
  for (int64_t i = strew_part_start(job->updates.count, b->slabs, slab); i < end;) {
    strew_grid grid = {.down = job->updates.inner, .across = lanes, .width = region.width};
    grid.rows = strew_min(strew_nest_seek(&job->updates, i, &batch, &grid.at), end - i);
    i += grid.rows;
    strew_feed_grid(job, &sink, &grid);
  }
  strew_sink_commit(job, &sink);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  const blocking *b = argument;
  int64_t units = b->outer.count * b->blocks * b->slabs;
  int64_t end = strew_part_start(units, b->items, item + 1);
  for (int64_t unit = strew_part_start(units, b->items, item); unit < end; unit++) {
    run_block(b, unit, b->buffers.first ? strew_share_of(b->buffers, worker) : NULL);
  }
}

/* As many lanes as stay cached, in whole lines if there is room for one. */
static int64_t block_width(const strew_job *job, bool packs) {
  const strew_crew *crew = &job->crew;
  int64_t lanes = job->batches.inner->count, outer = job->batches.count / lanes;
  int64_t line = STREW_LINE_BYTES / job->item_bytes, width = crew->limits->tile;
  if (packs) {
    int64_t fitting = crew->limits->near_bytes / strew_buffer_bytes(job, job->key_count, 1, true);
    width = strew_min(width, strew_max(fitting, line));
  }
  if (packs || !job->problem->gathers) {
    int64_t fair = strew_divide_up(lanes, strew_divide_up(crew->threads, outer));
    width = strew_min(width, packs && !job->problem->gathers ? fair : strew_max(fair, line));
  }
  return width >= lanes ? lanes : width > line ? width / line * line : width;
}

/* Narrow blocks start on a line of what they write, or each would fetch a line more. */
static int64_t lead_of(const strew_job *job, int64_t width) {
  enum { NARROW_BYTES = 4 * STREW_LINE_BYTES, FEWEST_BLOCKS = 8 };
  int64_t bytes = width * job->item_bytes;
  if (bytes % STREW_LINE_BYTES != 0 || bytes > NARROW_BYTES ||
      job->batches.inner->count < FEWEST_BLOCKS * width)
    return 0;
  const char *written = job->problem->gathers ? job->problem->values : job->table;
  return (int64_t)((uintptr_t)written % STREW_LINE_BYTES) / job->item_bytes;
}

static strew_status run(strew_job *job, bool packs) {
  strew_crew *crew = &job->crew;
  blocking b = {.job = job, .width = block_width(job, packs), .slabs = 1};
  b.lead = lead_of(job, b.width);
  b.outer = strew_nest_of(job->batches.loops, job->batches.rank - 1, job->batches.terms);
  b.blocks = strew_divide_up(job->batches.inner->count + b.lead, b.width);
  int64_t blocks = b.outer.count * b.blocks;
  if (job->problem->gathers && !packs) {
    b.slabs = strew_min(strew_divide_up(4 * crew->threads, blocks), job->updates.count);
  }
  b.items =
      strew_crew_items(crew, blocks * b.slabs, strew_mul_saturate(strew_batch_work(job), b.width));
  crew->threads = strew_min(crew->threads, b.items);
  if (packs) {
    b.buffers = strew_crew_shares(crew, crew->threads,
                                  strew_buffer_bytes(job, job->key_count, b.width, true));
  }
  if (packs && strew_backup_pays(job))
    b.backups = strew_crew_shares(crew, blocks, strew_job_reach(job) * b.width);
  STREW_TRY(
      strew_job_begin(job, (packs ? STREW_COPIES_IN : 0) | (b.backups.first ? STREW_UNDOES : 0)));
  strew_crew_run(crew, b.items, run_item, &b);
  b.restores = b.backups.first && strew_job_status(job) != STREW_OK;
  if (b.restores) strew_crew_run(crew, b.items, run_item, &b);
  return strew_job_status(job);
}

static bool has_lanes(const strew_job *job) { return job->width == 1 && job->batches.rank > 0; }

static bool can_run_columns(const strew_job *job) { return has_lanes(job) && job->is_plain; }

static bool can_run_tiles(const strew_job *job) {
  if (!has_lanes(job) || !strew_can_buffer(job)) return false;
  int64_t width = block_width(job, true);
  return strew_buffer_bytes(job, job->key_count, width, true) <= strew_buffer_budget(job, width);
}

static strew_status run_columns(strew_job *job) { return run(job, false); }
static strew_status run_tiles(strew_job *job) { return run(job, true); }

const strew_strategy strew_columns = {"columns", can_run_columns, run_columns};
const strew_strategy strew_tiles = {"tiles", can_run_tiles, run_tiles};
