/* "partition": updates are first dealt into bins of keys whose cells fit in a core's cache. A
 * thread then takes a bin at a time. */
#include "core/error.h"
#include "cpu/bins.h"
#include "cpu/strategy.h"

typedef struct partitioning {
  strew_job *job;
  strew_place batch;
  strew_bins bins;
  int64_t first_bin; /* the fullest, which would keep the others waiting if it started late */
  strew_shares buffers;
} partitioning;

static void run_bin(void *argument, int64_t item, int64_t worker) {
  const partitioning *p = argument;
  int64_t bin = (p->first_bin + item) % p->bins.bin_count;
  const strew_job *job = p->job;
  int64_t end_key = strew_min((bin + 1) << p->bins.shift, job->key_count);
  strew_region region = strew_rows_of(job, &p->batch, bin << p->bins.shift, end_key);
  strew_sink sink;
  strew_sink_open(job, &region, p->buffers.first ? strew_share_of(p->buffers, worker) : NULL,
                  &sink);
  sink.updates.far |= !sink.is_buffered; /* its cells are met for the first time */
  sink.updates.scattered = job->width > 1;
  strew_sink_warm(job, &sink);
  strew_bins_feed(job, &p->batch, &p->bins, bin, &sink);
  strew_sink_commit(job, &sink);
}

static strew_bins bins_for(const strew_job *job) {
  int64_t fitting = job->crew.limits->near_bytes / strew_buffer_bytes(job, 1, job->width, false);
  /* With many bins each row read is on a page of its own, which costs more than outgrowing L2. */
  enum { FEW_BINS = 128 };
  if (job->width > 1) fitting = strew_clamp(job->key_count / FEW_BINS, fitting, 4 * fitting);
  int64_t fair = job->key_count / (8 * job->crew.threads);
  return strew_bins_for(job, strew_min(fitting, fair), job->width == 1);
}

static int64_t buffer_bytes(const strew_job *job, const strew_bins *bins) {
  return strew_buffer_bytes(job, INT64_C(1) << bins->shift, job->width, false);
}

static strew_status run(strew_job *job) {
  const strew_crew *crew = &job->crew;
  partitioning p = {.job = job, .bins = bins_for(job)};
  void *memory = strew_scratch_allocate(crew->call, strew_bins_bytes(&p.bins));
  strew_shares scratch = strew_crew_shares(crew, crew->threads, strew_bins_worker_bytes(&p.bins));
  if (!job->is_plain)
    p.buffers = strew_crew_shares(crew, crew->threads, buffer_bytes(job, &p.bins));
  STREW_TRY(strew_job_begin(job, STREW_COPIES_IN | (job->shares_index ? STREW_CHECKS_FIRST : 0)));
  strew_bins_place(&p.bins, memory);
  for (int64_t i = 0; i < job->batches.count; i++) {
    strew_nest_seek(&job->batches, i, &strew_origin, &p.batch);
    if (i == 0 || p.bins.value_bytes || !job->shares_index) {
      strew_bins_fill(job, &p.batch, &p.bins, scratch);
    }
    STREW_TRY(strew_job_status(job));
    p.first_bin = strew_fullest_bin(&p.bins);
    strew_crew_run(crew, p.bins.bin_count, run_bin, &p);
  }
  return STREW_OK;
}

static bool can_run(const strew_job *job) {
  if (job->problem->gathers || !strew_can_bin(job)) return false;
  if (job->is_plain) return true;
  strew_bins bins = bins_for(job);
  return strew_can_buffer(job) && strew_mul_saturate(buffer_bytes(job, &bins), job->crew.threads) <=
                                      strew_buffer_budget(job, job->width);
}

const strew_strategy strew_partition = {"partition", can_run, run};
