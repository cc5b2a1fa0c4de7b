#include "cpu/sample.h"

enum { MOST_SAMPLES = 1024, BUCKETS = 512 };

static int64_t key_at(strew_job *job, int64_t position) {
  strew_tile tile;
  strew_job_tile(job, &strew_origin, position, position + 1, &tile);
  return strew_max(tile.keys[0], 0);
}

/* One from each of `count` strata, jittered so that no period in the index can hide. */
static int64_t position_of(int64_t total, int64_t count, int64_t i) {
  uint64_t jitter = (uint64_t)(i + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 20;
  return strew_part_start(total, count, i) + (int64_t)(jitter % (uint64_t)(total / count));
}

bool strew_keys_cluster(strew_job *job) {
  enum { PAIRS = 16 };
  int64_t apart = job->crew.limits->tile / 2, starts = job->updates.count - apart, close = 0;
  if (starts < PAIRS) return false;
  for (int64_t i = 0; i < PAIRS; i++) {
    int64_t first = position_of(starts, PAIRS, i);
    int64_t distance = strew_abs(key_at(job, first) - key_at(job, first + apart));
    close += distance <= job->key_count / (16 * job->crew.threads);
  }
  return close >= PAIRS * 7 / 8;
}

bool strew_has_hot_key(strew_job *job) {
  enum { SAMPLES = 64 };
  int64_t keys[SAMPLES], count = strew_min(SAMPLES, job->updates.count), most = 0;
  for (int64_t i = 0; i < count; i++) {
    keys[i] = key_at(job, position_of(job->updates.count, count, i));
    int64_t same = 0;
    for (int64_t j = 0; j < i; j++) same += keys[j] == keys[i];
    most = strew_max(most, same);
  }
  return most > 2 && most * job->crew.threads > 3 * count / 2;
}

void strew_balance_keys(strew_job *job, int64_t parts, int64_t *bounds) {
  int64_t keys[MOST_SAMPLES], total = job->updates.count, low = job->key_count, high = 0;
  int64_t count = strew_min(total, strew_clamp(strew_batch_work(job) >> 15, 8 * parts, INT64_MAX));
  count = strew_min(count, MOST_SAMPLES);
  for (int64_t i = 0; i < count; i++) {
    keys[i] = key_at(job, position_of(total, count, i));
    low = strew_min(low, keys[i]);
    high = strew_max(high, keys[i]);
  }
  int64_t bucket_keys = (high - low) / BUCKETS + 1;
  uint16_t filled[BUCKETS] = {0};
  for (int64_t i = 0; i < count; i++) filled[(keys[i] - low) / bucket_keys]++;
  bounds[0] = 0;
  for (int64_t part = 1, bucket = 0, below = 0; part < parts; part++) {
    /* A bucket goes to the side where most of it belongs. */
    while (bucket < BUCKETS && (2 * below + filled[bucket]) * parts < 2 * part * count) {
      below += filled[bucket++];
    }
    bounds[part] = strew_min(low + bucket * bucket_keys, job->key_count);
  }
  bounds[parts] = job->key_count;
}
