#include "cpu/bin_sort.h"

#include <string.h>

#include "cpu/bins.h"

static strew_bins bins_for(const strew_job *job) {
  int64_t wanted =
      strew_max(job->updates.count / (job->crew.limits->chunk / 4), 8 * job->crew.threads);
  return strew_bins_for(job, job->key_count / wanted, false);
}

/* For filling the bins, and then for a counter to each key of one. */
static int64_t worker_bytes(const strew_bins *bins) {
  int64_t counters = (int64_t)sizeof(uint32_t) << bins->shift;
  return strew_round_up(strew_max(strew_bins_worker_bytes(bins), counters), STREW_LINE_BYTES);
}

bool strew_can_bin_sort(const strew_job *job) {
  enum { MOST_KEYS_PER_UPDATE = 8, MOST_COUNTER_BITS = 17 };
  int64_t count = job->updates.count;
  return job->shares_index && job->updates.rank == 1 && strew_can_bin(job) &&
         count >= job->crew.limits->chunk / 4 && count <= UINT32_MAX &&
         job->key_count / MOST_KEYS_PER_UPDATE <= count && bins_for(job).shift <= MOST_COUNTER_BITS;
}

static int64_t pair_bytes(const strew_job *job) {
  return strew_round_up(job->updates.count * (int64_t)sizeof(strew_pair), STREW_LINE_BYTES);
}

int64_t strew_bin_sort_bytes(const strew_job *job) {
  strew_bins bins = bins_for(job);
  return pair_bytes(job) + job->crew.threads * worker_bytes(&bins) + strew_bins_bytes(&bins);
}

typedef struct sorting {
  strew_bins bins;
  strew_pair *pairs;
  strew_shares scratch;
} sorting;

static void sort_bin(void *argument, int64_t bin, int64_t worker) {
  const sorting *s = argument;
  const strew_bins *bins = &s->bins;
  uint32_t *restrict next = strew_share_of(s->scratch, worker), mask = (1U << bins->shift) - 1;
  memset(next, 0, sizeof *next << bins->shift);
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) {
    strew_segment segment = strew_bins_segment(bins, chunk, bin);
    strew_bins_prefetch_after(bins, chunk, bin);
    const uint64_t *entries = (const uint64_t *)segment.entries;
    for (int64_t i = 0; i < segment.count; i++) next[entries[i] & mask]++;
  }
  uint32_t total = 0;
  for (uint32_t key = 0; key <= mask; key++) {
    uint32_t count = next[key];
    next[key] = total;
    total += count;
  }
  strew_pair *restrict pairs = s->pairs + strew_entries_before(bins, bin);
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) {
    strew_segment segment = strew_bins_segment(bins, chunk, bin);
    const uint64_t *entries = (const uint64_t *)segment.entries;
    for (int64_t i = 0, first = chunk * bins->chunk; i < segment.count; i++) {
      uint64_t entry = entries[i];
      pairs[next[entry & mask]++] = (strew_pair){(uint32_t)entry, first + (int64_t)(entry >> 32)};
    }
  }
}

strew_sorted strew_bin_sort(strew_job *job, void *scratch) {
  sorting s = {.bins = bins_for(job), .pairs = scratch};
  s.scratch = (strew_shares){(char *)scratch + pair_bytes(job), worker_bytes(&s.bins)};
  strew_bins_place(&s.bins, strew_share_of(s.scratch, job->crew.threads));
  strew_bins_fill(job, &strew_origin, &s.bins, s.scratch);
  strew_crew_run(&job->crew, s.bins.bin_count, sort_bin, &s);
  return (strew_sorted){s.pairs, strew_entries_before(&s.bins, s.bins.bin_count)};
}
