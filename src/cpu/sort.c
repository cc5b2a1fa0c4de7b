/* A least-significant-digit radix sort, with a histogram for each thread's share. */
#include "cpu/sort.h"

#include <string.h>

#include "cpu/bin_sort.h"
#include "cpu/sample.h"

enum { MOST_DIGIT_BITS = 11, FEWEST_FOR_RADIX = 32 };

typedef struct sorting {
  strew_job *job;
  const strew_place *batch;
  const int64_t *rows;
  int64_t count, shares;
  strew_pair *from, *to;
  int64_t *histograms;
  int shift, digit_bits;
  atomic_bool is_unsorted;
} sorting;

static int most_digit_bits(int64_t count) {
  return (int)strew_clamp(strew_bits_for(count) - 1, 4, MOST_DIGIT_BITS);
}

int64_t strew_sort_bytes(const strew_job *job, int64_t threads) {
  int64_t count = job->updates.count;
  int64_t bytes = strew_mul_saturate(count, 2 * sizeof(strew_pair)) +
                  (threads << most_digit_bits(count)) * (int64_t)sizeof(int64_t);
  return strew_can_bin_sort(job) ? strew_max(bytes, strew_bin_sort_bytes(job)) : bytes;
}

static void list_share(void *argument, int64_t share, int64_t worker) {
  (void)worker;
  sorting *s = argument;
  strew_job *job = s->job;
  int64_t end = strew_part_start(s->count, s->shares, share + 1), previous = 0;
  bool by_offset = job->updates.rank > 1, descends = false;
  int64_t step = by_offset ? job->updates.inner->values : 1, past_all = job->key_count;
  strew_tile tile;
  for (int64_t i = strew_part_start(s->count, s->shares, share); i < end; i += tile.count) {
    strew_job_tile(job, s->batch, i, end, &tile);
    int64_t position = by_offset ? tile.at.values - s->batch->values : i;
    for (int64_t j = 0; j < tile.count; j++) {
      bool is_dropped = (tile.keys[j] | (s->rows ? s->rows[i + j] : 0)) < 0;
      int64_t key = is_dropped ? past_all : tile.keys[j];
      s->from[i + j] = (strew_pair){key, position + j * step};
      descends |= key < previous;
      previous = key;
    }
  }
  if (descends) atomic_store(&s->is_unsorted, true);
}

static void count_digits(void *argument, int64_t share, int64_t worker) {
  (void)worker;
  const sorting *s = argument;
  const strew_pair *from = s->from;
  int64_t *histogram = s->histograms + (share << s->digit_bits), mask = (1 << s->digit_bits) - 1;
  int64_t end = strew_part_start(s->count, s->shares, share + 1);
  int shift = s->shift;
  memset(histogram, 0, sizeof *histogram << s->digit_bits);
  for (int64_t i = strew_part_start(s->count, s->shares, share); i < end; i++) {
    histogram[from[i].key >> shift & mask]++;
  }
}

static void move_share(void *argument, int64_t share, int64_t worker) {
  (void)worker;
  const sorting *s = argument;
  const strew_pair *from = s->from;
  strew_pair *to = s->to;
  int64_t *next = s->histograms + (share << s->digit_bits), mask = (1 << s->digit_bits) - 1;
  int64_t end = strew_part_start(s->count, s->shares, share + 1);
  int shift = s->shift;
  for (int64_t i = strew_part_start(s->count, s->shares, share); i < end; i++) {
    strew_pair *place = &to[next[from[i].key >> shift & mask]++];
    __builtin_prefetch(place + STREW_LINE_BYTES / sizeof *place, 1);
    *place = from[i];
  }
}

static void radix_sort(sorting *s, const strew_crew *crew) {
  int bits = strew_bits_for(s->job->key_count + 1); /* dropped updates sort past every key */
  int passes = (bits - 1) / most_digit_bits(s->count) + 1;
  s->digit_bits = (bits + passes - 1) / passes;
  for (s->shift = 0; s->shift < bits; s->shift += s->digit_bits) {
    strew_crew_run(crew, s->shares, count_digits, s);
    for (int64_t digit = 0, start = 0; digit < 1 << s->digit_bits; digit++) {
      for (int64_t share = 0; share < s->shares; share++) {
        int64_t *entry = &s->histograms[(share << s->digit_bits) + digit], count = *entry;
        *entry = start;
        start += count;
      }
    }
    strew_crew_run(crew, s->shares, move_share, s);
    strew_pair *sorted = s->to;
    s->to = s->from;
    s->from = sorted;
  }
}

static void insertion_sort(strew_pair *pairs, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    strew_pair pair = pairs[i];
    int64_t at = i;
    for (; at > 0 && pairs[at - 1].key > pair.key; at--) pairs[at] = pairs[at - 1];
    pairs[at] = pair;
  }
}

static bool shares_are_in_order(const sorting *s) {
  for (int64_t share = 1; share < s->shares; share++) {
    const strew_pair *first = s->from + strew_part_start(s->count, s->shares, share);
    if (first[-1].key > first[0].key) return false;
  }
  return true;
}

strew_sorted strew_sort_updates(strew_job *job, const strew_place *batch, const int64_t *rows,
                                int64_t threads, void *scratch) {
  /* Keys that cluster are often sorted already, which listing them will show. */
  if (!rows && strew_can_bin_sort(job) && !strew_keys_cluster(job))
    return strew_bin_sort(job, scratch);
  int64_t count = job->updates.count;
  strew_crew crew = job->crew;
  crew.threads = strew_clamp(count / (crew.limits->thread_bytes / 32), 1, threads);
  strew_pair *pairs = scratch;
  sorting s = {.job = job,
               .batch = batch,
               .rows = rows,
               .count = count,
               .shares = crew.threads,
               .from = pairs,
               .to = pairs + count,
               .histograms = (int64_t *)(pairs + 2 * count)};
  strew_crew_run(&crew, s.shares, list_share, &s);
  if (count < FEWEST_FOR_RADIX) {
    insertion_sort(pairs, count);
  } else if (atomic_load(&s.is_unsorted) || !shares_are_in_order(&s)) {
    radix_sort(&s, &crew);
  }
  strew_sorted sorted = {s.from, count};
  sorted.count = strew_first_pair(sorted, job->key_count);
  return sorted;
}

int64_t strew_first_pair(strew_sorted sorted, int64_t key) {
  int64_t low = 0, high = sorted.count;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (sorted.pairs[middle].key < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
