/* The chooser. Each function answers for one kind of work; docs/architecture.md has the table. */
#include <string.h>

#include "core/error.h"
#include "cpu/masks.h"
#include "cpu/plan.h"
#include "cpu/sample.h"
#include "cpu/sink.h"
#include "cpu/strategy.h"

static const strew_strategy *const all[] = {&strew_direct,  &strew_buffered,    &strew_columns,
                                            &strew_tiles,   &strew_short_lanes, &strew_owners,
                                            &strew_private, &strew_partition,   &strew_fold,
                                            &strew_masked,  &strew_read};

const char *strew_cpu_strategy_at(int i) {
  return i >= 0 && i < (int)(sizeof all / sizeof all[0]) ? all[i]->name : NULL;
}

enum {
  SHORT_LANE = 32,   /* updates that cost less than setting up a batch */
  MOST_SCANNERS = 4, /* threads up to which all scanning the index beats partitioning it */
  FEW_ROWS = 64,     /* for a thread: too few to share out evenly by key */
  NARROW_ROW_BYTES = 128,
  LONG_ROW_BYTES = 384
};

/* The plain loop, with a buffer only if the reduction needs one. */
static const strew_strategy *in_order(const strew_job *job) {
  if (job->problem->gathers) return &strew_read;
  if (job->is_plain) return &strew_direct;
  return strew_buffered.can_run(job) ? &strew_buffered : &strew_fold;
}

static bool is_dense_with_updates(const strew_job *job) {
  return job->updates.count >= job->key_count / 2;
}

/* Scalars in many lanes; NULL if the lanes are best taken one at a time. */
static const strew_strategy *for_lanes(const strew_job *job) {
  const strew_loop *lanes = job->batches.inner;
  bool side_by_side = strew_abs(lanes->target) < strew_abs(job->key_stride) ||
                      strew_abs(lanes->values) < strew_abs(job->updates.inner->values);
  if (side_by_side || (job->updates.count == 1 && job->is_plain)) {
    bool thrashes = strew_mul_saturate(job->key_count, strew_abs(job->key_stride)) >
                    job->crew.limits->near_bytes;
    bool packing_pays = thrashes && is_dense_with_updates(job) &&
                        job->key_count <= job->crew.limits->shared_bytes / STREW_LINE_BYTES;
    if ((packing_pays || !job->is_plain) && strew_tiles.can_run(job)) return &strew_tiles;
    if (job->is_plain) return &strew_columns;
  }
  return job->updates.count < SHORT_LANE && strew_short_lanes.can_run(job) ? &strew_short_lanes
                                                                           : NULL;
}

/* Whole batches, or pieces of wide rows, are enough to keep the threads busy. */
static const strew_strategy *for_batches(const strew_job *job) {
  bool is_near = strew_job_reach(job) <= job->crew.limits->near_bytes / 2;
  bool saves_a_pass = job->batches.count == 1
                          ? job->updates.count / 4 >= strew_max(job->key_count, 512)
                          : job->streams && is_near && is_dense_with_updates(job);
  if (saves_a_pass && job->width == 1 && strew_buffered.can_run(job)) return &strew_buffered;
  if (!job->is_plain && job->row_bytes >= NARROW_ROW_BYTES && !is_near) return &strew_fold;
  return in_order(job);
}

/* Owners each read the whole index, unless a plan has dealt it out. */
static bool suits_owners(const strew_job *job) {
  return job->crew.threads > 1 && strew_owners.can_run(job) &&
         (job->crew.threads <= MOST_SCANNERS || strew_has_owner_lists(job));
}

static const strew_strategy *for_scalars(strew_job *job) {
  int64_t bytes = strew_buffer_bytes(job, job->key_count, 1, false);
  const strew_limits *limits = job->crew.limits;
  if (job->crew.threads > 1 && strew_owners.can_run(job) && strew_keys_cluster(job))
    return &strew_owners;
  /* One thread is hard to beat while its own cache holds the cells, and their counts if any. */
  if (bytes <= (job->is_plain ? 2 * limits->near_bytes : limits->near_bytes / 2))
    return for_batches(job);
  if (bytes <= limits->shared_bytes / 2 && suits_owners(job)) return &strew_owners;
  if (bytes <= limits->shared_bytes && job->crew.threads == 1) return for_batches(job);
  if (strew_partition.can_run(job) && job->updates.count >= limits->chunk) return &strew_partition;
  return job->is_plain && job->crew.threads > 1 ? &strew_owners : in_order(job);
}

/* Whether sorting wide rows pays: it keeps each row's accumulators in the nearest cache. */
static bool suits_fold(strew_job *job) {
  const strew_limits *limits = job->crew.limits;
  bool repeats_keys = job->updates.count / 2 >= job->key_count;
  if ((!job->is_plain && !repeats_keys) || strew_has_hot_key(job)) return true;
  if (job->is_plain && strew_keys_cluster(job)) return false;
  int64_t reach = strew_job_reach(job);
  if (strew_plan_of(job)) return reach > job->crew.threads * 2 * limits->near_bytes;
  return repeats_keys && job->row_bytes >= LONG_ROW_BYTES && reach > limits->shared_bytes;
}

static const strew_strategy *for_rows(strew_job *job) {
  const strew_limits *limits = job->crew.limits;
  bool is_narrow = job->row_bytes < NARROW_ROW_BYTES;
  if (!is_narrow && suits_fold(job)) return &strew_fold;
  if (is_narrow && job->is_plain && strew_batch_work(job) < 2 * limits->near_bytes)
    return &strew_direct;
  /* Partitioning narrow rows would fetch each line of the updates several times. */
  bool is_cached =
      strew_job_reach(job) <= limits->shared_bytes * (is_narrow && job->is_plain ? 4 : 1);
  if (strew_owners.can_run(job) && (job->is_plain || is_cached) && strew_keys_cluster(job))
    return &strew_owners;
  if (suits_owners(job) && (is_cached || (job->is_plain && !is_dense_with_updates(job))))
    return &strew_owners;
  return strew_partition.can_run(job) ? &strew_partition : &strew_fold;
}

static const strew_strategy *best(strew_job *job) {
  if (job->width == 1 && job->batches.rank > 0) {
    const strew_strategy *strategy = for_lanes(job);
    if (strategy) return strategy;
  }
  if (job->problem->gathers) return &strew_read;
  int64_t threads = job->crew.threads;
  /* Cutting rows shortens the bursts that memory is read in, so it is for long or few rows. */
  int64_t piece_bytes =
      job->crew.limits->piece_bytes * (job->updates.count < FEW_ROWS * threads ? 1 : 4);
  int64_t pieces = strew_max(job->row_bytes / piece_bytes, 1);
  if (strew_mul_saturate(job->batches.count, pieces) >= threads && (threads > 1 || job->width > 1))
    return for_batches(job);
  if (threads > 1 && job->updates.count / 2 / threads >= job->key_count &&
      strew_job_reach(job) <= job->crew.limits->shared_bytes / 2 && strew_private.can_run(job)) {
    return &strew_private;
  }
  return job->width == 1 ? for_scalars(job) : for_rows(job);
}

static const strew_strategy *forced(const strew_job *job) {
  const strew_probe *probe = job->crew.call->probe;
  for (size_t i = 0; probe && probe->force_strategy && i < sizeof all / sizeof all[0]; i++) {
    if (strcmp(all[i]->name, probe->force_strategy) == 0 && all[i]->can_run(job)) return all[i];
  }
  return NULL;
}

strew_status strew_choose(strew_job *job, const strew_strategy **strategy) {
  strew_problem *problem = job->problem;
  *strategy = problem->source || problem->positions ? &strew_fold : forced(job);
  if (!*strategy && strew_masked.can_run(job)) *strategy = &strew_masked;
  for (int t = 0; t < problem->term_count && *strategy != &strew_masked; t++) {
    if (!problem->terms[t].index) STREW_TRY(strew_list_mask(&job->crew, &problem->terms[t]));
  }
  if (!*strategy) *strategy = best(job);
  return STREW_OK;
}
