#include "cpu/index/sample.h"

#include <stdlib.h>

#include "cpu/index/decode.h"

enum { PAIRS = 16, MOST_SAMPLES = 512 };

static int64_t key_at(const strew_job *job, int64_t update) {
  return strew_max(strew_peek_key(job, update), 0);
}

/* Scatters the numbers i over [0, count). */
static int64_t jitter(int64_t i, int64_t count) {
  return (int64_t)(((uint64_t)(i + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 20) % (uint64_t)count);
}

/* Takes one from each of `count` strata, jittered so that no period in the index can hide. */
static int64_t position_of(int64_t total, int64_t count, int64_t i) {
  return strew_part_start(total, count, i) + jitter(i, total / count);
}

/* Of some pairs of updates, how many have keys within `distance`. They lie from `apart` to twice as
 * far apart in order, since an index with that one period would seem to stand still. */
static int64_t count_close_pairs(const strew_job *job, int64_t apart, int64_t distance) {
  int64_t starts = job->updates.count - 2 * apart, close = 0;
  for (int64_t i = 0; i < PAIRS && starts >= PAIRS; i++) {
    int64_t first = position_of(starts, PAIRS, i),
            second = first + apart + jitter(i + PAIRS, apart);
    close += strew_abs(key_at(job, first) - key_at(job, second)) <= distance;
  }
  return close;
}

/* Whether many tiles of updates have a key far from their others, as a dropped one is. */
static bool finds_strays(const strew_job *job, int64_t distance) {
  enum { TILES = 4 };
  int64_t tile = job->executor.thresholds.tile, starts = job->updates.count - tile, found = 0;
  for (int64_t i = 0; i < TILES; i++) {
    int64_t first = position_of(starts, TILES, i);
    strew_key_bounds bounds = strew_bound_keys(job, first, first + tile);
    found += bounds.high - bounds.low > (uint64_t)distance;
  }
  return found >= TILES / 2;
}

static int compare_keys(const void *a, const void *b) {
  int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
  return (x > y) - (x < y);
}

/* Two samples this close show keys so dense that as many such gaps would fit in a core's cache. */
static void judge_density(const strew_job *job, strew_sample *sample) {
  int64_t gap = job->executor.thresholds.core_bytes / sample->count / job->row_bytes;
  int64_t close = 0, same = 0, most_same = 0;
  for (int64_t i = 1; i < sample->count; i++) {
    close += sample->keys[i] - sample->keys[i - 1] <= gap;
    same = sample->keys[i] == sample->keys[i - 1] ? same + 1 : 0;
    most_same = strew_max(most_same, same);
  }
  sample->is_skewed = close > 1 && close * 16 >= sample->count;
  sample->is_cached = close * 8 >= (sample->count - 1) * 7;
  sample->has_hot_key = most_same > 2 && most_same * job->executor.threads > 3 * sample->count / 2;
}

strew_status strew_take_sample(const strew_job *job, strew_sample *sample) {
  enum { FEWEST = 8 };
  const strew_thresholds *thresholds = &job->executor.thresholds;
  int64_t total = job->updates.count;
  if (strew_batch_work(job) < FEWEST * thresholds->sample_bytes) return STREW_OK;
  int64_t count = strew_batch_work(job) / thresholds->sample_bytes;
  sample->count = strew_min(strew_clamp(count, PAIRS, MOST_SAMPLES), total);
  sample->keys = strew_allocate_list(&job->executor, sample->count);
  if (!sample->keys) return strew_scratch_status(job->executor.env);
  for (int64_t i = 0; i < sample->count; i++) {
    sample->keys[i] = key_at(job, position_of(total, sample->count, i));
  }
  qsort(sample->keys, (size_t)sample->count, sizeof *sample->keys, compare_keys);
  judge_density(job, sample);
  int64_t spread = sample->keys[sample->count * 7 / 8] - sample->keys[sample->count / 8];
  int64_t near = spread / (12 * job->executor.threads);
  sample->clusters =
      spread > 0 && count_close_pairs(job, thresholds->tile / 2, near) >= PAIRS * 7 / 8;
  sample->has_strays =
      sample->clusters && job->executor.threads > 1 && finds_strays(job, 4 * near + 1);
  sample->has_runs = count_close_pairs(job, 1, STREW_LINE_BYTES / job->row_bytes) >= PAIRS * 5 / 8;
  return STREW_OK;
}

void strew_balance_keys(const strew_job *job, const strew_sample *sample, int64_t parts,
                        int64_t *bounds) {
  const int64_t *keys = sample->keys;
  /* A few keys say less about where the updates lie than the guess that they are even. */
  bool is_even = sample->count < 8 * parts;
  for (int64_t part = 0; part <= parts; part++) {
    bounds[part] = strew_part_start(job->key_count, parts, part);
    if (is_even || part == 0 || part == parts) continue;
    int64_t at = strew_part_start(sample->count, parts, part), below = at, above = at;
    while (below > 0 && keys[below - 1] == keys[at]) below--;
    while (above < sample->count && keys[above] == keys[at]) above++;
    /* A key that straddles the cut goes to the side where most of it belongs. */
    bounds[part] = strew_max(keys[at] + (above - at < at - below), bounds[part - 1]);
  }
}
