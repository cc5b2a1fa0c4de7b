/* This is a least-significant-digit radix sort, with a histogram for each thread's part. */
#include "cpu/group/sort.h"

#include <string.h>

enum { MOST_DIGIT_BITS = 11, FEWEST_FOR_RADIX = 32 };

typedef struct sorting {
  const int64_t *keys;
  int64_t count, key_count, parts;
  int position_bits;
  bool keys_fit;
  uint64_t *from, *to;
  int64_t *histograms;
  int shift, digit_bits;
  atomic_bool is_unsorted;
} sorting;

static int most_digit_bits(int64_t count) {
  return (int)strew_clamp(strew_bits_for(count) - 1, 4, MOST_DIGIT_BITS);
}

int64_t strew_sort_bytes(int64_t count, int64_t threads) {
  return strew_mul_saturate(count, 2 * sizeof(uint64_t)) +
         (threads << most_digit_bits(count)) * (int64_t)sizeof(int64_t);
}

/* A dropped key sorts after all the others. */
static inline uint64_t rank_of(int64_t key, int64_t key_count) {
  return (uint64_t)(key < 0 ? key_count : key);
}

static inline uint64_t rank_of_entry(const sorting *s, uint64_t entry) {
  return s->keys_fit ? entry >> s->position_bits : rank_of(s->keys[entry], s->key_count);
}

static void make_entries(void *argument, int64_t part, int64_t worker) {
  (void)worker;
  sorting *shared = argument;
  const int64_t *keys = shared->keys, key_count = shared->key_count;
  int64_t first = strew_part_start(shared->count, shared->parts, part);
  int64_t end = strew_part_start(shared->count, shared->parts, part + 1);
  uint64_t *entries = shared->from, previous = first > 0 ? rank_of(keys[first - 1], key_count) : 0;
  uint64_t scale = (uint64_t)shared->keys_fit << shared->position_bits;
  bool descends = false;
  for (int64_t i = first; i < end; i++) {
    uint64_t rank = rank_of(keys[i], key_count);
    entries[i] = rank * scale | (uint64_t)i;
    descends |= rank < previous;
    previous = rank;
  }
  if (descends) atomic_store(&shared->is_unsorted, true);
}

static void count_digits(void *argument, int64_t part, int64_t worker) {
  (void)worker;
  const sorting s = *(const sorting *)argument; /* No store to a histogram can change a copy. */
  int64_t *histogram = s.histograms + (part << s.digit_bits);
  uint64_t mask = (1U << s.digit_bits) - 1;
  int64_t end = strew_part_start(s.count, s.parts, part + 1);
  memset(histogram, 0, sizeof *histogram << s.digit_bits);
  for (int64_t i = strew_part_start(s.count, s.parts, part); i < end; i++) {
    histogram[rank_of_entry(&s, s.from[i]) >> s.shift & mask]++;
  }
}

static void move_part(void *argument, int64_t part, int64_t worker) {
  (void)worker;
  const sorting s = *(const sorting *)argument;
  int64_t *next = s.histograms + (part << s.digit_bits);
  uint64_t mask = (1U << s.digit_bits) - 1;
  int64_t end = strew_part_start(s.count, s.parts, part + 1);
  for (int64_t i = strew_part_start(s.count, s.parts, part); i < end; i++) {
    uint64_t *place = &s.to[next[rank_of_entry(&s, s.from[i]) >> s.shift & mask]++];
    __builtin_prefetch(place + STREW_LINE_BYTES / sizeof *place, 1);
    *place = s.from[i];
  }
}

static void radix_sort(const strew_executor *executor, sorting *s, int bits) {
  int passes = (bits - 1) / most_digit_bits(s->count) + 1;
  s->digit_bits = (bits + passes - 1) / passes;
  for (s->shift = 0; s->shift < bits; s->shift += s->digit_bits) {
    strew_execute_on(executor, s->parts, s->parts, count_digits, s);
    for (int64_t digit = 0, start = 0; digit < 1 << s->digit_bits; digit++) {
      for (int64_t part = 0; part < s->parts; part++) {
        int64_t *counter = &s->histograms[(part << s->digit_bits) + digit], count = *counter;
        *counter = start;
        start += count;
      }
    }
    strew_execute_on(executor, s->parts, s->parts, move_part, s);
    uint64_t *sorted = s->to;
    s->to = s->from;
    s->from = sorted;
  }
}

static void insertion_sort(const sorting *s) {
  for (int64_t i = 1; i < s->count; i++) {
    uint64_t entry = s->from[i], rank = rank_of_entry(s, entry);
    int64_t at = i;
    for (; at > 0 && rank_of_entry(s, s->from[at - 1]) > rank; at--) s->from[at] = s->from[at - 1];
    s->from[at] = entry;
  }
}

strew_sorted strew_sort(const strew_executor *executor, int64_t threads, const int64_t *keys,
                        int64_t count, int64_t key_count, void *scratch) {
  const strew_thresholds *thresholds = &executor->thresholds;
  int key_bits = strew_bits_for(strew_min(key_count, INT64_MAX - 1) + 1),
      position_bits = strew_bits_for(count);
  uint64_t *entries = scratch;
  sorting s = {.keys = keys,
               .count = count,
               .key_count = key_count,
               .parts = strew_clamp(count / (thresholds->thread_bytes / 32), 1, threads),
               .position_bits = position_bits,
               .keys_fit = key_bits + position_bits <= thresholds->entry_bits,
               .from = entries,
               .to = entries + count,
               .histograms = (int64_t *)(entries + 2 * count)};
  strew_execute_on(executor, s.parts, s.parts, make_entries, &s);
  if (count < FEWEST_FOR_RADIX) {
    insertion_sort(&s);
  } else if (atomic_load(&s.is_unsorted)) {
    radix_sort(executor, &s, key_bits);
  }
  strew_sorted sorted = {s.from, count, position_bits, s.keys_fit ? NULL : keys};
  sorted.count = strew_first_entry(&sorted, key_count);
  return sorted;
}

int64_t strew_first_entry(const strew_sorted *sorted, int64_t key) {
  int64_t low = 0, high = sorted->count;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    /* As an unsigned number, a dropped key is beyond all others. */
    if ((uint64_t)strew_key_at(sorted, middle) < (uint64_t)key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
