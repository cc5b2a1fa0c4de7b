/* Lanes that lie side by side, as when an outer axis is indexed. A thread takes a block of them
 * through all their updates. Where those are many it first packs the block, because cells a power
 * of two apart evict each other from the caches. */
#include "cpu/exec/grid.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_nest outer; /* These are the batch loops but for the lanes. */
  int64_t width, blocks;
  int64_t lead;  /* The first block lacks this many lanes. */
  int64_t slabs; /* A gather's updates can be divided among threads too. */
  int64_t items;
  strew_buffers buffers;
} state;

static void run_block(const state *s, int64_t unit, void *buffer) {
  const strew_job *job = s->job;
  const strew_loop *lanes = job->batches.inner;
  int64_t slab = unit % s->slabs, block = unit / s->slabs;
  int64_t start = block % s->blocks * s->width - s->lead;
  int64_t first_lane = strew_max(start, 0), end_lane = strew_min(start + s->width, lanes->count);
  strew_place batch;
  strew_nest_seek(&s->outer, block / s->blocks, &strew_origin, &batch);
  strew_region region =
      strew_region_of(job, &batch, 0, job->key_count, lanes, first_lane, end_lane);
  strew_advance(&batch, lanes, job->problem->term_count, first_lane);
  strew_accumulation totals;
  strew_open(job, &region, buffer, &totals);
  int64_t end = strew_part_start(job->updates.count, s->slabs, slab + 1);
  for (int64_t i = strew_part_start(job->updates.count, s->slabs, slab), rows; i < end; i += rows) {
    strew_place at;
    rows = strew_min(strew_nest_seek(&job->updates, i, &batch, &at), end - i);
    strew_feed_grid(job, &totals, &at, rows);
  }
  strew_commit(job, &totals);
}

static void run_item(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  int64_t units = s->outer.count * s->blocks * s->slabs;
  int64_t end = strew_part_start(units, s->items, item + 1);
  for (int64_t unit = strew_part_start(units, s->items, item); unit < end; unit++) {
    run_block(s, unit, strew_buffer_at(s->buffers, worker));
  }
}

static void write_items(void *argument) {
  const state *s = argument;
  strew_execute(&s->job->executor, s->items, run_item, argument);
}

/* The bytes that the lanes of one outer batch span in the target. */
static int64_t target_bytes(const strew_job *job) {
  return strew_mul_saturate(job->key_count, strew_abs(job->key_stride));
}

/* How many lanes stay cached when packed. If even a line of them is far too much for a core's cache
 * and the shared one holds them all, narrow blocks would only add passes over the index. */
static int64_t cached_lanes(const strew_job *job) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t line = STREW_LINE_BYTES / job->element_bytes;
  int64_t lane_bytes = strew_buffer_bytes(job, job->key_count, 1, true);
  if (job->method.is_stateless && lane_bytes > 2 * thresholds->block_bytes / line &&
      target_bytes(job) <= thresholds->shared_bytes) {
    return job->batches.inner->count;
  }
  return strew_max(thresholds->block_bytes / lane_bytes, line);
}

/* A thread's share of the lanes. With a short piece of each row it would fetch the whole index
 * anyway. That gains nothing where the cells are cached and the steps are cheap, and less than a
 * line of the index never does. */
static int64_t fair_lanes(const strew_job *job) {
  const strew_executor *executor = &job->executor;
  int64_t lanes = job->batches.inner->count, line = STREW_LINE_BYTES / job->element_bytes;
  int64_t parts = strew_divide_up(executor->threads, job->batches.count / lanes);
  bool is_cheap = job->method.is_stateless && target_bytes(job) <= executor->thresholds.core_bytes;
  int64_t least_bytes = is_cheap ? executor->thresholds.piece_bytes : STREW_LINE_BYTES;
  parts = strew_clamp(lanes * (int64_t)sizeof(int64_t) / least_bytes, 1, parts);
  int64_t fair = strew_divide_up(lanes, parts);
  return fair > line ? strew_round_up(fair, line) : fair;
}

/* A block is whole lines wide if there is room for one. */
static int64_t block_width(const strew_job *job, bool packs) {
  int64_t lanes = job->batches.inner->count, line = STREW_LINE_BYTES / job->element_bytes;
  int64_t width = job->executor.thresholds.tile;
  if (packs) width = strew_min(width, cached_lanes(job));
  if (packs || !job->problem->gathers) {
    int64_t fair = fair_lanes(job);
    width = strew_min(width, packs && !job->problem->gathers ? fair : strew_max(fair, line));
  }
  return width >= lanes ? lanes : width > line ? width / line * line : width;
}

/* Narrow blocks start on a line of what they write, or each would fetch a line more. */
static int64_t lead_of(const strew_job *job, int64_t width) {
  enum { NARROW_BYTES = 4 * STREW_LINE_BYTES, FEWEST_BLOCKS = 8 };
  int64_t bytes = width * job->element_bytes;
  if (bytes % STREW_LINE_BYTES != 0 || bytes > NARROW_BYTES ||
      job->batches.inner->count < FEWEST_BLOCKS * width) {
    return 0;
  }
  const char *written = job->problem->gathers ? job->problem->values : job->target;
  return (int64_t)((uintptr_t)written % STREW_LINE_BYTES) / job->element_bytes;
}

static bool can_pack(const strew_job *job) {
  if (!strew_can_buffer(job) || job->method.starts_from_first) return false;
  int64_t width = block_width(job, true);
  return strew_buffer_bytes(job, job->key_count, width, true) <= strew_buffer_budget(job, width);
}

static bool packing_pays(const strew_job *job) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t lanes = job->batches.inner->count;
  /* Threads that write parts of the same rows would keep taking lines from each other. */
  bool shares_rows = !job->problem->gathers && fair_lanes(job) < lanes;
  bool is_packed = block_width(job, true) == lanes && job->key_stride == lanes * job->element_bytes;
  return (shares_rows || (target_bytes(job) > thresholds->core_bytes && !is_packed)) &&
         job->updates.count >= job->key_count / 2 &&
         job->key_count <= thresholds->shared_bytes / 2 / STREW_LINE_BYTES && can_pack(job);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  bool packs = !job->method.is_stateless || packing_pays(job);
  state s = {.job = job, .width = block_width(job, packs), .slabs = 1};
  s.lead = lead_of(job, s.width);
  s.outer = strew_nest_of(job->batches.loops, job->batches.rank - 1, job->batches.terms);
  s.blocks = strew_divide_up(job->batches.inner->count + s.lead, s.width);
  int64_t blocks = s.outer.count * s.blocks;
  if (job->problem->gathers && !packs) {
    s.slabs = strew_min(strew_divide_up(4 * executor->threads, blocks), job->updates.count);
  }
  s.items = strew_item_count(executor, blocks * s.slabs,
                             strew_mul_saturate(strew_batch_work(job), s.width));
  int64_t threads = strew_min(executor->threads, s.items);
  if (packs) {
    s.buffers = strew_allocate_buffers(executor, threads,
                                       strew_buffer_bytes(job, job->key_count, s.width, true));
  }
  return strew_transact(job, &(strew_schedule){threads, NULL, write_items, &s, packs});
}

static bool can_run(const strew_job *job) {
  return job->width == 1 && job->batches.rank > 0 && !job->sources && !job->problem->positions &&
         strew_is_plain(job->problem) && (job->method.is_stateless || can_pack(job));
}

const strew_strategy strew_columns = {"columns", can_run, run};
