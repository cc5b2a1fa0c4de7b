/* The updates are first distributed into bins of keys whose cells fit in a core's cache. A thread
 * then takes a bin at a time. */
#include "cpu/group/bins.h"
#include "cpu/strategies/strategy.h"

typedef struct state {
  const strew_job *job;
  strew_place batch;
  strew_bins bins;
  int64_t first_bin; /* This is the fullest, which would keep the others waiting if it came late. */
  strew_buffers buffers;
} state;

static void run_bin(void *argument, int64_t item, int64_t worker) {
  const state *s = argument;
  const strew_job *job = s->job;
  int64_t bin = (s->first_bin + item) % s->bins.bin_count;
  int64_t end_key = strew_min((bin + 1) << s->bins.shift, job->key_count);
  strew_region region = strew_rows_of(job, &s->batch, bin << s->bins.shift, end_key);
  strew_accumulation totals;
  strew_open(job, &region, strew_buffer_at(s->buffers, worker), &totals);
  /* Unless opening has touched them, the cells are about to be met for the first time. */
  totals.updates.far |= !totals.is_buffered && !region.data.at;
  totals.updates.scattered = !s->bins.value_bytes;
  strew_feed_bin(job, &s->batch, &s->bins, bin, &totals);
  strew_commit(job, &totals);
}

static void fill_first_bins(void *argument) {
  const state *s = argument;
  strew_fill_bins(s->job, &strew_origin, &s->bins);
}

static void write_batches(void *argument) {
  state *s = argument;
  const strew_job *job = s->job;
  for (int64_t i = 0; i < job->batches.count; i++) {
    strew_nest_seek(&job->batches, i, &strew_origin, &s->batch);
    if (!job->shares_index || (i > 0 && s->bins.value_bytes)) {
      strew_fill_bins(job, &s->batch, &s->bins);
    }
    s->first_bin = strew_fullest_bin(&s->bins);
    strew_execute(&job->executor, s->bins.bin_count, run_bin, s);
  }
}

static strew_bins bins_for(const strew_job *job) {
  enum { FEW_BINS = 512, SOME_KEYS = 1024 };
  int64_t some_bytes = strew_buffer_bytes(job, SOME_KEYS, job->width, false);
  int64_t fitting = job->executor.thresholds.core_bytes * SOME_KEYS / some_bytes;
  /* With many bins each stretch is short, which costs more than outgrowing the cache a little. */
  fitting = strew_clamp(job->key_count / FEW_BINS, fitting, 4 * fitting);
  return strew_bins_for(job, strew_min(fitting, job->key_count / (8 * job->executor.threads)));
}

static int64_t buffer_bytes(const strew_job *job, const strew_bins *bins) {
  return strew_state_bytes(job, INT64_C(1) << bins->shift);
}

static strew_status run(const strew_job *job, const strew_sample *sample) {
  (void)sample;
  const strew_executor *executor = &job->executor;
  state s = {.job = job, .bins = bins_for(job)};
  strew_allocate_bins(job, &s.bins);
  if (!job->method.is_stateless) {
    s.buffers = strew_allocate_buffers(executor, executor->threads, buffer_bytes(job, &s.bins));
  }
  return strew_transact(
      job, &(strew_schedule){executor->threads, job->shares_index ? fill_first_bins : NULL,
                             write_batches, &s, true});
}

static bool can_run(const strew_job *job) {
  if (job->problem->gathers || !strew_can_bin(job)) return false;
  if (job->method.is_stateless) return true;
  strew_bins bins = bins_for(job);
  return strew_can_buffer(job) &&
         strew_mul_saturate(buffer_bytes(job, &bins), job->executor.threads) <=
             strew_buffer_budget(job, job->width);
}

const strew_strategy strew_partition = {"partition", can_run, run};
