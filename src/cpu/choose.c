/* Each function answers for one kind of work. tests/c/test_choices.c has examples of each. */
#include "cpu/choose.h"

#include <string.h>

#include "cpu/backend.h"
#include "cpu/exec/accumulation.h"
#include "cpu/group/plan.h"

static const strew_strategy *const all[] = {
    &strew_direct,    &strew_flat, &strew_columns, &strew_paired, &strew_owners, &strew_private,
    &strew_partition, &strew_fold, &strew_ranges,  &strew_masked, &strew_read};

const char *strew_cpu_strategy_at(int i) {
  return i >= 0 && i < (int)(sizeof all / sizeof all[0]) ? all[i]->name : NULL;
}

enum {
  FEW_LANES = 16,    /* Fewer than this make the rows of a grid too short. */
  FEW_ROWS = 64,     /* Fewer than this for a thread cannot be divided evenly by key. */
  MOST_SCANNERS = 4, /* Up to this many threads, all scanning the index beats partitioning it. */
  FEWEST_TO_PARTITION = 6, /* This many threads partition scalars faster than one applies them. */
  NARROW_ROW_BYTES = 128
};

/* The plain loop if it can keep its totals, and otherwise the strategy that needs none. */
static const strew_strategy *in_order(const strew_job *job) {
  if (job->problem->gathers) return &strew_read;
  return strew_direct.can_run(job) ? &strew_direct : &strew_fold;
}

/* A second thread can at least count the hits. */
static const strew_strategy *in_order_with_help(const strew_job *job) {
  return job->executor.threads > 1 && strew_paired.can_run(job) ? &strew_paired : in_order(job);
}

static bool is_dense_with_updates(const strew_job *job) {
  return job->updates.count >= job->key_count / 2;
}

/* The bytes of one batch's totals and hits. */
static int64_t total_bytes(const strew_job *job) {
  if (job->method.is_stateless) return strew_job_reach(job);
  int64_t hits = job->method.hits == STREW_HITS_COUNTED ? sizeof(uint32_t) : 0;
  return strew_mul_saturate(job->key_count, job->width * job->method.accumulator_bytes + hits);
}

static bool has_small_batches(const strew_job *job) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  /* A large batch of a new output is better updated while its copy is still in the cache. */
  bool copies_much = job->problem->data && strew_job_reach(job) > 8 * thresholds->piece_bytes;
  return job->batches.count >= 4 && job->updates.count <= thresholds->tile / 2 &&
         strew_batch_work(job) <= 8 * thresholds->piece_bytes && !copies_much;
}

/* Returns NULL if the batches are best taken one at a time. */
static const strew_strategy *for_batches_together(const strew_job *job) {
  const strew_loop *lanes = job->batches.inner;
  bool side_by_side = job->width == 1 && job->updates.count > 1 && strew_runs_inside(job, lanes);
  if (side_by_side && lanes->count < FEW_LANES && strew_flat.can_run(job)) return &strew_flat;
  /* Each lane by itself then takes a pass over the whole index, but threads share the passes. */
  bool takes_few_passes = lanes->count < strew_min(FEW_LANES, 2 * job->executor.threads + 3);
  if (side_by_side && takes_few_passes && strew_direct.can_run(job)) return &strew_direct;
  if (side_by_side && strew_columns.can_run(job)) return &strew_columns;
  return has_small_batches(job) && strew_flat.can_run(job) ? &strew_flat : NULL;
}

/* Whole batches, or pieces of wide rows, are enough to keep the threads busy. */
static const strew_strategy *for_batches_apart(const strew_job *job) {
  bool is_cached = total_bytes(job) <= job->executor.thresholds.shared_bytes;
  if (!job->method.is_stateless && job->row_bytes >= NARROW_ROW_BYTES && !is_cached) {
    return &strew_fold;
  }
  return in_order(job);
}

/* Owners each read the whole index, which costs little if it fits a core's cache. */
static bool suits_owners(const strew_job *job) {
  bool is_short =
      job->updates.count <= job->executor.thresholds.core_bytes / (int64_t)sizeof(int64_t);
  return job->executor.threads > 1 &&
         (job->executor.threads <= MOST_SCANNERS || (is_short && job->width > 1)) &&
         strew_owners.can_run(job);
}

static const strew_strategy *for_scalars(const strew_job *job, const strew_sample *sample) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t bytes = total_bytes(job);
  bool has_locality = sample->clusters || sample->has_runs || sample->is_skewed;
  bool meets_most_lines = job->updates.count >= bytes / STREW_LINE_BYTES;
  if (job->executor.threads >= FEWEST_TO_PARTITION && meets_most_lines && !sample->has_runs &&
      !sample->has_hot_key && strew_partition.can_run(job)) {
    return &strew_partition;
  }
  /* Partitioning edges also puts their sources and weights out of order, so it pays later. */
  bool is_cached = bytes / (job->sources ? 4 : 1) <= thresholds->shared_bytes;
  if (is_cached || (has_locality && job->method.is_stateless)) return in_order_with_help(job);
  if (meets_most_lines && strew_partition.can_run(job)) return &strew_partition;
  return job->method.is_stateless && suits_owners(job) ? &strew_owners : in_order(job);
}

/* Sorting wide rows keeps each row's totals in the nearest cache. */
static bool suits_fold(const strew_job *job, const strew_sample *sample) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  bool repeats_keys = job->updates.count / 2 >= job->key_count;
  if (!job->method.is_stateless && !repeats_keys) return true;
  if (sample->clusters) return false;
  if (sample->has_hot_key) return true;
  return strew_plan_of(job) && strew_job_reach(job) > thresholds->shared_bytes;
}

/* A processor fetches the neighbours of a short row too, so each of two threads would read nearly
 * all the values. Two gain only by sharing the misses in the target, or other work. */
static bool two_would_read_twice(const strew_job *job) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  bool is_far = total_bytes(job) > thresholds->far_bytes;
  bool follows_edges = job->sources && (job->row_bytes >= NARROW_ROW_BYTES || is_far);
  if (job->executor.threads != 2 || !strew_is_plain(job->problem) || job->problem->positions ||
      follows_edges || (job->row_bytes < STREW_LINE_BYTES && is_far)) {
    return false;
  }
  bool fits_a_core = total_bytes(job) <= thresholds->core_bytes;
  return job->row_bytes < thresholds->piece_bytes / (fits_a_core ? 2 : 4);
}

static const strew_strategy *for_rows(const strew_job *job, const strew_sample *sample) {
  const strew_thresholds *thresholds = &job->executor.thresholds;
  bool is_narrow = job->row_bytes < NARROW_ROW_BYTES, is_stateless = job->method.is_stateless;
  bool is_cached = total_bytes(job) <= thresholds->shared_bytes;
  bool is_small = strew_batch_work(job) < 4 * thresholds->core_bytes;
  if (is_cached && (two_would_read_twice(job) || (is_narrow && is_small)) &&
      strew_direct.can_run(job)) {
    return job->row_bytes < STREW_LINE_BYTES ? in_order_with_help(job) : &strew_direct;
  }
  if (!is_narrow && suits_fold(job, sample)) return &strew_fold;
  if (is_narrow && is_small) return in_order(job);
  /* Partitioning narrow or transposed rows would fetch each line of the values several times. */
  bool is_transposed = strew_abs(job->updates.inner->values) < strew_abs(job->row->values);
  bool is_sparse = !is_dense_with_updates(job);
  if (suits_owners(job) &&
      (is_cached || is_transposed || (is_stateless && (is_sparse || is_narrow)))) {
    return &strew_owners;
  }
  return strew_partition.can_run(job) ? &strew_partition : &strew_fold;
}

/* Threads that divided the keys of so few lines would keep taking them from each other. A crowded
 * job is spared that by its buffers. */
static bool is_too_small_to_divide(const strew_job *job) {
  return job->method.is_stateless && !strew_is_crowded(job) &&
         strew_mul_saturate(job->key_count, strew_abs(job->key_stride)) <
             2 * job->executor.thresholds.piece_bytes;
}

static bool suits_private(const strew_job *job) {
  int64_t threads = job->executor.threads;
  return threads > 1 && job->updates.count / 4 / threads >= job->key_count &&
         total_bytes(job) <= job->executor.thresholds.shared_bytes / 4 &&
         strew_private.can_run(job);
}

static const strew_strategy *best(const strew_job *job, const strew_sample *sample) {
  const strew_strategy *together = job->batches.rank > 0 ? for_batches_together(job) : NULL;
  if (together) return together;
  if (job->problem->gathers) return &strew_read;
  int64_t threads = job->executor.threads;
  /* Cutting rows shortens the bursts that memory is read in, so it is for long or few rows. */
  int64_t piece_bytes =
      job->executor.thresholds.piece_bytes * (job->updates.count < FEW_ROWS * threads ? 1 : 4);
  int64_t pieces = strew_max(job->row_bytes / piece_bytes, 1);
  if (strew_mul_saturate(job->batches.count, pieces) >= threads &&
      (threads > 1 || job->width > 1)) {
    return for_batches_apart(job);
  }
  if (suits_private(job)) return &strew_private;
  if (is_too_small_to_divide(job)) return in_order(job);
  /* Strays make every owner scan the whole index, which only long rows outweigh. */
  bool divides = sample->clusters && !sample->has_hot_key &&
                 (!sample->has_strays || job->row_bytes >= NARROW_ROW_BYTES);
  if (threads > 1 && divides && strew_owners.can_run(job)) return &strew_owners;
  return job->width == 1 ? for_scalars(job, sample) : for_rows(job, sample);
}

static const strew_strategy *forced(const strew_job *job) {
  const strew_probe *probe = job->executor.env->probe;
  for (size_t i = 0; probe && probe->force_strategy && i < sizeof all / sizeof all[0]; i++) {
    if (strcmp(all[i]->name, probe->force_strategy) == 0 && all[i]->can_run(job)) return all[i];
  }
  return NULL;
}

const strew_strategy *strew_choose_without_keys(const strew_job *job) {
  const strew_strategy *strategy = forced(job);
  if (strategy) return strategy == &strew_masked || strategy == &strew_ranges ? strategy : NULL;
  if (strew_masked.can_run(job)) return &strew_masked;
  return strew_ranges.can_run(job) && !has_small_batches(job) ? &strew_ranges : NULL;
}

const strew_strategy *strew_choose(const strew_job *job, const strew_sample *sample) {
  const strew_strategy *strategy = forced(job);
  return strategy ? strategy : best(job, sample);
}
