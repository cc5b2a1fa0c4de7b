/* "owners": each thread owns a range of keys, scans the index and applies what is its own. That
 * repeats the scan on every thread, unless a survey shows which blocks of updates concern whom,
 * or a plan has listed them. */
#include <string.h>

#include "core/error.h"
#include "cpu/plan.h"
#include "cpu/sample.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

typedef struct owning {
  strew_job *job;
  strew_place batch;
  int64_t owners, *bounds;
  int64_t blocks, survey_items;
  strew_key_bits *survey; /* by block of a tile's length, or NULL */
  bool is_planned;
  char *buffer; /* for all owners, or NULL */
} owning;

static void survey_share(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const owning *o = argument;
  strew_job *job = o->job;
  int64_t length = job->crew.limits->tile,
          last = strew_part_start(o->blocks, o->survey_items, item + 1);
  for (int64_t block = strew_part_start(o->blocks, o->survey_items, item); block < last; block++) {
    strew_key_bits bits = {-1, 0};
    strew_tile tile;
    int64_t end = strew_min((block + 1) * length, job->updates.count);
    for (int64_t i = block * length; i < end; i += tile.count) {
      strew_job_tile(job, &o->batch, i, end, &tile);
      strew_key_bits more = job->crew.kernels->keys->summarize(tile.keys, tile.count);
      bits = (strew_key_bits){bits.all & more.all, bits.any | more.any};
    }
    o->survey[block] = bits;
  }
}

typedef enum concern { NONE_MINE, SOME_MINE, ALL_MINE } concern;

/* As unsigned numbers, dropped keys lie past every range. */
static concern concern_of(strew_key_bits bits, int64_t first_key, int64_t end_key) {
  uint64_t low = (uint64_t)bits.all, high = (uint64_t)bits.any;
  if (high < (uint64_t)first_key || low >= (uint64_t)end_key) return NONE_MINE;
  return low >= (uint64_t)first_key && high < (uint64_t)end_key ? ALL_MINE : SOME_MINE;
}

static void feed_surveyed(const owning *o, strew_sink *sink) {
  int64_t first_key = sink->region.first_key, end_key = first_key + sink->region.key_count;
  int64_t length = o->job->crew.limits->tile, count = o->job->updates.count;
  for (int64_t block = 0, end; block < o->blocks; block = end) {
    concern mine = concern_of(o->survey[block], first_key, end_key);
    end = block + 1;
    while (end < o->blocks && concern_of(o->survey[end], first_key, end_key) == mine) end++;
    if (mine == NONE_MINE) continue;
    strew_sink_feed(o->job, sink, &o->batch, block * length, strew_min(end * length, count),
                    mine == SOME_MINE);
  }
}

static int64_t buffer_offset(const owning *o, int64_t owner) {
  int64_t bytes = strew_buffer_bytes(o->job, o->bounds[owner], o->job->width, false);
  return strew_round_up(bytes, STREW_LINE_BYTES) + 2 * owner * STREW_LINE_BYTES;
}

static void run_owner(void *argument, int64_t owner, int64_t worker) {
  (void)worker;
  const owning *o = argument;
  strew_job *job = o->job;
  int64_t first_key = o->bounds[owner], end_key = o->bounds[owner + 1];
  if (first_key == end_key) return;
  strew_region region = strew_rows_of(job, &o->batch, first_key, end_key);
  strew_sink sink;
  strew_sink_open(job, &region, o->buffer ? o->buffer + buffer_offset(o, owner) : NULL, &sink);
  if (o->survey) {
    feed_surveyed(o, &sink);
  } else if (o->is_planned) {
    strew_plan_feed(job, &o->batch, owner, &sink);
  } else {
    strew_sink_feed(job, &sink, &o->batch, 0, job->updates.count, true);
  }
  /* By now this owner, or the survey, has seen every key. */
  if (strew_job_status(job) == STREW_OK) strew_sink_commit(job, &sink);
}

static strew_status run(strew_job *job) {
  const strew_crew *crew = &job->crew;
  bool surveys = strew_keys_cluster(job);
  owning o = {.job = job, .owners = crew->threads * (surveys ? 4 : 1)};
  o.is_planned = !surveys && strew_has_owner_lists(job);
  if (o.is_planned) o.owners = strew_plan_of(job)->owners;
  o.blocks = strew_divide_up(job->updates.count, crew->limits->tile);
  o.survey_items = strew_crew_items(crew, o.blocks, crew->limits->tile * (int64_t)sizeof(int64_t));
  o.bounds = strew_scratch_allocate(crew->call, (o.owners + 1) * (int64_t)sizeof *o.bounds);
  if (surveys)
    o.survey = strew_scratch_allocate(crew->call, strew_mul_saturate(o.blocks, sizeof *o.survey));
  STREW_TRY(crew->call->scratch->status);
  if (o.is_planned) {
    memcpy(o.bounds, strew_plan_of(job)->bounds, (size_t)(o.owners + 1) * sizeof *o.bounds);
  } else {
    strew_balance_keys(job, o.owners, o.bounds);
  }
  /* A buffer can cost less than the pass that checks the index. */
  bool buffer_pays = !surveys && !o.is_planned && strew_job_reach(job) / 4 <= job->updates.count &&
                     strew_buffered.can_run(job);
  if (!job->is_plain || buffer_pays)
    o.buffer = strew_scratch_allocate(crew->call, buffer_offset(&o, o.owners));
  bool checks_first = job->batches.count == 1 && (o.survey || o.buffer);
  STREW_TRY(strew_job_begin(job, checks_first ? STREW_CHECKS_FIRST : 0));
  for (int64_t i = 0; i < job->batches.count; i++) {
    strew_nest_seek(&job->batches, i, &strew_origin, &o.batch);
    if (o.survey && (i == 0 || !job->shares_index)) {
      strew_crew_run(crew, o.survey_items, survey_share, &o);
    }
    STREW_TRY(strew_job_status(job));
    strew_crew_run(crew, o.owners, run_owner, &o);
  }
  return strew_job_status(job);
}

static bool can_run(const strew_job *job) {
  return strew_direct.can_run(job) || strew_buffered.can_run(job);
}

const strew_strategy strew_owners = {"owners", can_run, run};
