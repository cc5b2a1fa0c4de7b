#include "cpu/bins.h"

#include <string.h>

bool strew_can_bin(const strew_job *job) {
  return job->key_count <= INT32_MAX && (job->width == 1 || job->updates.rank <= 1);
}

strew_bins strew_bins_for(const strew_job *job, int64_t bin_keys, bool carries_values) {
  strew_bins bins = {.shift = strew_bits_for(bin_keys / 2 + 1),
                     .chunk = strew_min(job->crew.limits->chunk, job->updates.count),
                     .value_bytes = carries_values ? job->item_bytes : 0};
  bins.entry_bytes =
      STREW_ENTRY_KEY_BYTES + (carries_values ? job->item_bytes : (int64_t)sizeof(uint32_t));
  while ((job->key_count - 1) >> bins.shift >= STREW_MOST_BINS) bins.shift++;
  bins.bin_count = ((job->key_count - 1) >> bins.shift) + 1;
  bins.chunk_count = strew_divide_up(job->updates.count, bins.chunk);
  return bins;
}

static int64_t chunk_bytes(const strew_bins *bins) {
  return strew_round_up((bins->chunk + STREW_LIST_SLACK) * bins->entry_bytes, STREW_LINE_BYTES);
}

int64_t strew_bins_bytes(const strew_bins *bins) {
  int64_t starts = (bins->bin_count + 1) * (int64_t)sizeof *bins->starts;
  return strew_mul_saturate(bins->chunk_count, chunk_bytes(bins) + starts);
}

void strew_bins_place(strew_bins *bins, void *memory) {
  bins->entries = memory;
  bins->starts = (uint16_t *)(bins->entries + bins->chunk_count * chunk_bytes(bins));
}

/* A chunk's entries on their way out, and its keys. */
int64_t strew_bins_worker_bytes(const strew_bins *bins) {
  return chunk_bytes(bins) + bins->chunk * STREW_ENTRY_KEY_BYTES;
}

typedef struct filling {
  strew_job *job;
  const strew_place *batch;
  const strew_bins *bins;
  strew_shares scratch;
} filling;

/* Dropped updates get a bin past the last. */
static void count_chunk(const filling *f, int64_t first, int64_t end, uint32_t *keys,
                        uint32_t *counts) {
  const strew_bins *bins = f->bins;
  memset(counts, 0, (size_t)(bins->bin_count + 1) * sizeof *counts);
  strew_tile tile;
  for (int64_t i = first; i < end; i += tile.count, keys += tile.count) {
    strew_job_tile(f->job, f->batch, i, end, &tile);
    f->job->crew.kernels->bins->count(keys, counts, tile.keys, tile.count, bins->shift,
                                      (uint32_t)(bins->bin_count << bins->shift));
  }
}

static void fill_chunk(void *argument, int64_t chunk, int64_t worker) {
  const filling *f = argument;
  const strew_job *job = f->job;
  const strew_bins *bins = f->bins;
  int64_t first = chunk * bins->chunk, end = strew_min(first + bins->chunk, job->updates.count);
  char *staged = strew_share_of(f->scratch, worker),
       *own = bins->entries + chunk * chunk_bytes(bins);
  uint32_t *keys = (uint32_t *)(staged + chunk_bytes(bins)), next[STREW_MOST_BINS + 1];
  count_chunk(f, first, end, keys, next);
  uint16_t *starts = bins->starts + chunk * (bins->bin_count + 1);
  for (uint32_t bin = 0, start = 0; bin <= bins->bin_count; bin++) {
    starts[bin] = (uint16_t)start;
    start += next[bin];
    next[bin] = starts[bin];
  }
  strew_dealing dealing = {staged, next, keys, bins->shift, .stride = job->updates.inner->values};
  for (int64_t i = first; i < end; i += dealing.count, dealing.keys += dealing.count) {
    strew_place at;
    dealing.count = strew_min(strew_nest_seek(&job->updates, i, f->batch, &at), end - i);
    dealing.values = job->problem->values + at.values;
    job->crew.kernels->bins->deal(&dealing, bins->value_bytes);
  }
  job->crew.kernels->copy((strew_plane){own, 1, 1}, (strew_plane){staged, 1, 1},
                          starts[bins->bin_count] * bins->entry_bytes, 1, 1,
                          strew_bins_bytes(bins) >= job->crew.limits->stream_bytes);
}

void strew_bins_fill(strew_job *job, const strew_place *batch, const strew_bins *bins,
                     strew_shares scratch) {
  filling f = {job, batch, bins, scratch};
  strew_crew_run(&job->crew, bins->chunk_count, fill_chunk, &f);
}

static const uint16_t *starts_of(const strew_bins *bins, int64_t chunk) {
  return bins->starts + chunk * (bins->bin_count + 1);
}

strew_segment strew_bins_segment(const strew_bins *bins, int64_t chunk, int64_t bin) {
  const uint16_t *starts = starts_of(bins, chunk);
  return (strew_segment){
      bins->entries + chunk * chunk_bytes(bins) + starts[bin] * bins->entry_bytes,
      starts[bin + 1] - starts[bin]};
}

void strew_bins_prefetch_after(const strew_bins *bins, int64_t chunk, int64_t bin) {
  enum { SEGMENTS_AHEAD = 4, MOST_BYTES = 1024 };
  int64_t next = chunk + SEGMENTS_AHEAD, later = next + SEGMENTS_AHEAD;
  if (later < bins->chunk_count) __builtin_prefetch(starts_of(bins, later) + bin);
  if (next >= bins->chunk_count) return;
  strew_segment segment = strew_bins_segment(bins, next, bin);
  int64_t bytes = strew_min(segment.count * bins->entry_bytes, MOST_BYTES);
  for (int64_t at = 0; at < bytes; at += STREW_LINE_BYTES) __builtin_prefetch(segment.entries + at);
  __builtin_prefetch(segment.entries + bytes);
}

int64_t strew_entries_before(const strew_bins *bins, int64_t bin) {
  int64_t count = 0;
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) count += starts_of(bins, chunk)[bin];
  return count;
}

int64_t strew_fullest_bin(const strew_bins *bins) {
  const uint16_t *starts = starts_of(bins, (bins->chunk_count - 1) / 2);
  int64_t fullest = 0;
  for (int64_t bin = 1; bin < bins->bin_count; bin++) {
    if (starts[bin + 1] - starts[bin] > starts[fullest + 1] - starts[fullest]) fullest = bin;
  }
  return fullest;
}

/* Entries on their way to a sink: segments are too short to be worth a kernel call each. */
typedef struct gathered {
  int64_t count;
  int64_t keys[STREW_TILE + STREW_LIST_SLACK];
  union {
    int64_t positions[STREW_TILE + STREW_LIST_SLACK];
    char values[(STREW_TILE + STREW_LIST_SLACK) * STREW_MAX_ELEMENT_BYTES];
  } payload;
} gathered;

static void gather(const strew_job *job, const strew_bins *bins, gathered *g, const char *entries,
                   int64_t count, int64_t first_position) {
  int64_t each = bins->value_bytes ? bins->value_bytes : (int64_t)sizeof(int64_t);
  job->crew.kernels->bins->unpack(g->keys + g->count, g->payload.values + g->count * each, entries,
                                  count, bins->value_bytes, first_position);
  g->count += count;
}

static void flush(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                  gathered *g, strew_sink *sink) {
  if (bins->value_bytes) {
    strew_sink_push(job, sink, g->keys, NULL, g->count, g->payload.values, job->item_bytes);
  } else {
    strew_sink_push(job, sink, g->keys, g->payload.positions, g->count,
                    job->problem->values + batch->values, job->updates.inner->values);
  }
  g->count = 0;
}

void strew_bins_feed(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                     int64_t bin, strew_sink *sink) {
  int64_t tile = job->crew.limits->tile;
  gathered g;
  g.count = 0;
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) {
    strew_segment segment = strew_bins_segment(bins, chunk, bin);
    strew_bins_prefetch_after(bins, chunk, bin);
    for (int64_t i = 0, count; i < segment.count; i += count) {
      count = strew_min(segment.count - i, tile - g.count);
      gather(job, bins, &g, segment.entries + i * bins->entry_bytes, count, chunk * bins->chunk);
      if (g.count == tile) flush(job, batch, bins, &g, sink);
    }
  }
  if (g.count > 0) flush(job, batch, bins, &g, sink);
}
