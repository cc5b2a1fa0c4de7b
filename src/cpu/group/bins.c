#include "cpu/group/bins.h"

#include <string.h>

#include "cpu/exec/feed.h"

enum { MOST_BINS = 1024 };

/* A scalar travels with its key, unless its position is needed anyway. */
static bool carries_values(const strew_job *job) {
  return job->width == 1 && !job->sources && !job->method.needs_numbers;
}

bool strew_can_bin(const strew_job *job) {
  return job->key_count <= INT32_MAX && (carries_values(job) || job->updates.rank <= 1);
}

strew_bins strew_bins_for(const strew_job *job, int64_t bin_keys) {
  strew_bins bins = {.shift = strew_bits_for(bin_keys / 2 + 1),
                     .chunk = strew_min(job->executor.thresholds.chunk, job->updates.count),
                     .value_bytes = carries_values(job) ? job->value_bytes : 0};
  bins.entry_bytes =
      STREW_ENTRY_KEY_BYTES + (bins.value_bytes ? bins.value_bytes : (int64_t)sizeof(uint32_t));
  while ((job->key_count - 1) >> bins.shift >= MOST_BINS) bins.shift++;
  bins.bin_count = ((job->key_count - 1) >> bins.shift) + 1;
  bins.chunk_count = strew_divide_up(job->updates.count, bins.chunk);
  return bins;
}

static int64_t chunk_bytes(const strew_bins *bins) {
  return strew_round_up((bins->chunk + STREW_LIST_SLACK) * bins->entry_bytes, STREW_LINE_BYTES);
}

static int64_t all_entry_bytes(const strew_bins *bins) {
  return strew_mul_saturate(bins->chunk_count, chunk_bytes(bins));
}

static uint16_t *starts_of(const strew_bins *bins, int64_t chunk) {
  return bins->starts + chunk * (bins->bin_count + 1);
}

void strew_allocate_bins(const strew_job *job, strew_bins *bins) {
  const strew_executor *executor = &job->executor;
  int64_t starts = strew_mul_saturate(bins->chunk_count, bins->bin_count + 1);
  bins->entries = strew_scratch_allocate(executor->env, all_entry_bytes(bins));
  bins->starts = strew_scratch_allocate(executor->env, starts * (int64_t)sizeof *bins->starts);
  /* Each thread holds one chunk's entries on their way out, and then its keys. */
  bins->staging = strew_allocate_buffers(executor, executor->threads,
                                         chunk_bytes(bins) + bins->chunk * STREW_ENTRY_KEY_BYTES);
}

typedef struct filling {
  const strew_job *job;
  const strew_place *batch;
  const strew_bins *bins;
} filling;

/* Dropped updates get a bin past the last. */
static void count_chunk(const filling *f, int64_t first, int64_t end, uint32_t *keys,
                        uint32_t *counts) {
  const strew_bins *bins = f->bins;
  memset(counts, 0, (size_t)(bins->bin_count + 1) * sizeof *counts);
  strew_tile tile;
  for (int64_t i = first; i < end; i += tile.span.count) {
    strew_read_tile(f->job, f->batch, i, end, &tile);
    f->job->executor.kernels->bins->count(keys + (i - first), counts, tile.keys, tile.span.count,
                                          bins->shift, (uint32_t)(bins->bin_count << bins->shift));
  }
}

static void fill_chunk(void *argument, int64_t chunk, int64_t worker) {
  const filling *f = argument;
  const strew_job *job = f->job;
  const strew_kernels *kernels = job->executor.kernels;
  const strew_bins *bins = f->bins;
  int64_t first = chunk * bins->chunk, end = strew_min(first + bins->chunk, job->updates.count);
  char *staged = strew_buffer_at(bins->staging, worker);
  uint32_t *keys = (uint32_t *)(staged + chunk_bytes(bins)), next[MOST_BINS + 1];
  count_chunk(f, first, end, keys, next);
  uint16_t *starts = starts_of(bins, chunk);
  for (uint32_t bin = 0, start = 0; bin <= bins->bin_count; bin++) {
    starts[bin] = (uint16_t)start;
    start += next[bin];
    next[bin] = starts[bin];
  }
  strew_distribution d = {.entries = staged, .next = next, .shift = bins->shift};
  for (; first + d.first < end; d.first += d.count) {
    strew_span span;
    strew_seek_span(&job->tiling, f->batch, first + d.first, end, &span);
    d.keys = keys + d.first;
    d.count = span.count;
    d.offsets = job->tiling.values;
    d.values = job->problem->values + span.at.values + strew_skip_offsets(&d.offsets, span.phase);
    kernels->bins->distribute(&d, bins->value_bytes);
  }
  strew_plane own = {bins->entries + chunk * chunk_bytes(bins), 1, 1};
  kernels->planes->copy(own, (strew_plane){staged, 1, 1},
                        starts[bins->bin_count] * bins->entry_bytes, 1, 1,
                        all_entry_bytes(bins) >= job->executor.thresholds.bypass_bytes);
}

void strew_fill_bins(const strew_job *job, const strew_place *batch, const strew_bins *bins) {
  filling f = {job, batch, bins};
  strew_execute(&job->executor, bins->chunk_count, fill_chunk, &f);
}

int64_t strew_fullest_bin(const strew_bins *bins) {
  const uint16_t *starts = starts_of(bins, (bins->chunk_count - 1) / 2);
  int64_t fullest = 0;
  for (int64_t bin = 1; bin < bins->bin_count; bin++) {
    if (starts[bin + 1] - starts[bin] > starts[fullest + 1] - starts[fullest]) fullest = bin;
  }
  return fullest;
}

/* The entries of one bin in one chunk. */
typedef struct stretch {
  const char *entries;
  int64_t count;
} stretch;

static stretch stretch_of(const strew_bins *bins, int64_t chunk, int64_t bin) {
  const uint16_t *starts = starts_of(bins, chunk);
  return (stretch){bins->entries + chunk * chunk_bytes(bins) + starts[bin] * bins->entry_bytes,
                   starts[bin + 1] - starts[bin]};
}

static void prefetch_later_stretch(const strew_bins *bins, int64_t chunk, int64_t bin) {
  enum { CHUNKS_AHEAD = 8, MOST_BYTES = 1024 };
  int64_t next = chunk + CHUNKS_AHEAD, later = next + CHUNKS_AHEAD;
  if (later < bins->chunk_count) __builtin_prefetch(starts_of(bins, later) + bin);
  if (next >= bins->chunk_count) return;
  stretch some = stretch_of(bins, next, bin);
  int64_t bytes = strew_min(some.count * bins->entry_bytes, MOST_BYTES);
  for (int64_t at = 0; at < bytes; at += STREW_LINE_BYTES) {
    __builtin_prefetch(some.entries + at, 0, 2);
  }
  __builtin_prefetch(some.entries + bytes, 0, 2);
}

/* A stretch is too short to be worth a kernel call, so a tile is collected from several. */
void strew_feed_bin(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                    int64_t bin, strew_accumulation *totals) {
  enum { ROOM = STREW_TILE + STREW_LIST_SLACK };
  int64_t keys[ROOM], payloads[STREW_MAX_ELEMENT_BYTES / sizeof(int64_t) * ROOM];
  int64_t tile = job->executor.thresholds.tile, each = bins->value_bytes;
  strew_update_list list = {
      .keys = keys, .values = (char *)payloads, .stride = each, .values_are_staged = true};
  if (!bins->value_bytes) {
    each = sizeof(int64_t);
    list = (strew_update_list){.keys = keys,
                               .positions = payloads,
                               .values = job->problem->values + batch->values,
                               .stride = job->updates.inner->values};
  }
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) {
    stretch some = stretch_of(bins, chunk, bin);
    prefetch_later_stretch(bins, chunk, bin);
    for (int64_t i = 0, count; i < some.count; i += count) {
      count = strew_min(some.count - i, tile - list.count);
      job->executor.kernels->bins->unpack(keys + list.count, (char *)payloads + list.count * each,
                                          some.entries + i * bins->entry_bytes, count,
                                          bins->value_bytes, chunk * bins->chunk);
      list.count += count;
      if (list.count < tile) continue;
      strew_apply(job, totals, &list);
      list.count = 0;
    }
  }
  if (list.count > 0) strew_apply(job, totals, &list);
}
