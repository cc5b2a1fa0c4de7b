#include "cpu/bins.h"

#include <string.h>

#define SPECIALIZED static inline __attribute__((always_inline))

enum { KEY_BYTES = sizeof(uint32_t), SEGMENTS_AHEAD = 4 };

bool strew_can_bin(const strew_job *job) {
  return job->key_count <= UINT32_MAX && (job->width == 1 || job->updates.rank <= 1);
}

strew_bins strew_bins_for(const strew_job *job, int64_t bin_keys, bool carries_values) {
  strew_bins bins = {.shift = strew_bits_for(strew_max(bin_keys, 1) + 1) - 1,
                     .chunk = strew_min(job->crew.limits->chunk, job->updates.count),
                     .carries_values = carries_values,
                     .payload_bytes = carries_values ? job->item_bytes : (int64_t)sizeof(uint32_t)};
  while ((job->key_count - 1) >> bins.shift >= STREW_MOST_BINS) bins.shift++;
  bins.bin_count = ((job->key_count - 1) >> bins.shift) + 1;
  bins.chunk_count = strew_divide_up(job->updates.count, bins.chunk);
  return bins;
}

static int64_t chunk_bytes(const strew_bins *bins) {
  return strew_round_up(bins->chunk * (KEY_BYTES + bins->payload_bytes), STREW_LINE_BYTES);
}

int64_t strew_bins_bytes(const strew_bins *bins) {
  int64_t starts = (bins->bin_count + 1) * (int64_t)sizeof *bins->starts;
  return strew_times(bins->chunk_count, chunk_bytes(bins) + starts);
}

void strew_bins_place(strew_bins *bins, void *memory) {
  bins->entries = memory;
  bins->starts = (uint16_t *)(bins->entries + bins->chunk_count * chunk_bytes(bins));
}

/* A chunk's keys, and its entries on their way out. Dropped updates get a bin past the last. */
int64_t strew_bins_worker_bytes(const strew_bins *bins) {
  return chunk_bytes(bins) + bins->chunk * KEY_BYTES;
}

typedef struct filling {
  strew_job *job;
  const strew_place *batch;
  const strew_bins *bins;
  strew_shares scratch;
} filling;

static inline uint32_t bin_of(uint32_t key, int shift, uint32_t past_all) {
  return key == UINT32_MAX ? past_all : (uint32_t)((uint64_t)key >> shift);
}

/* `values` is NULL to record places instead, from `place` on. */
SPECIALIZED void deal(size_t payload_bytes, const strew_bins *bins, char *restrict entries,
                      uint32_t *restrict next, const uint32_t *restrict keys, int64_t count,
                      const char *values, int64_t stride, uint32_t place) {
  int shift = bins->shift;
  uint32_t past_all = (uint32_t)bins->bin_count;
  for (int64_t i = 0; i < count; i++, place++) {
    char *entry = entries + next[bin_of(keys[i], shift, past_all)]++ * (KEY_BYTES + payload_bytes);
    memcpy(entry, &keys[i], KEY_BYTES);
    if (values) {
      memcpy(entry + KEY_BYTES, values + i * stride, payload_bytes);
    } else {
      memcpy(entry + KEY_BYTES, &place, sizeof place);
    }
  }
}

static void deal_values(const strew_bins *bins, char *entries, uint32_t *next, const uint32_t *keys,
                        int64_t count, const char *values, int64_t stride) {
  if (!values) __builtin_unreachable();
  switch (bins->payload_bytes) {
    case 1:
      deal(1, bins, entries, next, keys, count, values, stride, 0);
      break;
    case 2:
      deal(2, bins, entries, next, keys, count, values, stride, 0);
      break;
    case 4:
      deal(4, bins, entries, next, keys, count, values, stride, 0);
      break;
    case 8:
      deal(8, bins, entries, next, keys, count, values, stride, 0);
      break;
    default:
      deal(16, bins, entries, next, keys, count, values, stride, 0);
      break;
  }
}

static void count_chunk(const filling *f, int64_t first, int64_t end, uint32_t *restrict keys,
                        uint32_t *restrict counts) {
  int shift = f->bins->shift;
  uint32_t past_all = (uint32_t)f->bins->bin_count;
  memset(counts, 0, (past_all + 1) * sizeof *counts);
  strew_tile tile;
  for (int64_t i = first; i < end; i += tile.count, keys += tile.count) {
    strew_job_tile(f->job, f->batch, i, end, &tile);
    for (int64_t j = 0; j < tile.count; j++) {
      keys[j] = (uint32_t)tile.keys[j];
      counts[bin_of(keys[j], shift, past_all)]++;
    }
  }
}

static void fill_chunk(void *argument, int64_t chunk, int64_t worker) {
  const filling *f = argument;
  const strew_job *job = f->job;
  const strew_bins *bins = f->bins;
  int64_t first = chunk * bins->chunk, end = strew_min(first + bins->chunk, job->updates.count);
  char *staged = strew_share_of(f->scratch, worker);
  uint32_t *keys = (uint32_t *)(staged + chunk_bytes(bins)), next[STREW_MOST_BINS + 1];
  count_chunk(f, first, end, keys, next);
  uint16_t *starts = bins->starts + chunk * (bins->bin_count + 1);
  for (uint32_t bin = 0, start = 0; bin <= bins->bin_count; bin++) {
    starts[bin] = (uint16_t)start;
    start += next[bin];
    next[bin] = starts[bin];
  }
  if (!bins->carries_values)
    deal(sizeof(uint32_t), bins, staged, next, keys, end - first, NULL, 0, 0);
  for (int64_t i = first, run; bins->carries_values && i < end; i += run) {
    strew_place at;
    run = strew_min(strew_nest_seek(&job->updates, i, f->batch, &at), end - i);
    deal_values(bins, staged, next, keys + (i - first), run, job->problem->values + at.values,
                job->updates.inner->values);
  }
  int64_t used = starts[bins->bin_count] * (KEY_BYTES + bins->payload_bytes);
  job->crew.kernels->copy((strew_plane){bins->entries + chunk * chunk_bytes(bins), 1, 1},
                          (strew_plane){staged, 1, 1}, used, 1, 1,
                          strew_bins_bytes(bins) >= job->crew.limits->stream_bytes);
}

void strew_bins_fill(strew_job *job, const strew_place *batch, const strew_bins *bins,
                     strew_shares scratch) {
  filling f = {job, batch, bins, scratch};
  strew_crew_run(&job->crew, bins->chunk_count, fill_chunk, &f);
}

/* Entries on their way to a sink: segments are too short to be worth a kernel call each. */
typedef struct gathered {
  int64_t count;
  int64_t keys[STREW_TILE];
  union {
    int64_t positions[STREW_TILE];
    char values[STREW_TILE * STREW_MAX_ITEM_BYTES];
  } payload;
} gathered;

SPECIALIZED void unpack(size_t payload_bytes, bool carries_values, gathered *restrict g,
                        const char *restrict entries, int64_t count, int64_t first_position) {
  for (int64_t i = g->count, end = i + count; i < end; i++, entries += KEY_BYTES + payload_bytes) {
    uint32_t word;
    memcpy(&word, entries, sizeof word);
    g->keys[i] = word;
    if (carries_values) {
      memcpy(g->payload.values + (size_t)i * payload_bytes, entries + KEY_BYTES, payload_bytes);
    } else {
      memcpy(&word, entries + KEY_BYTES, sizeof word);
      g->payload.positions[i] = first_position + word;
    }
  }
  g->count += count;
}

static void gather(const strew_bins *bins, gathered *g, const char *entries, int64_t count,
                   int64_t first_position) {
  switch (bins->carries_values ? bins->payload_bytes : 0) {
    case 0:
      unpack(sizeof(uint32_t), false, g, entries, count, first_position);
      break;
    case 1:
      unpack(1, true, g, entries, count, 0);
      break;
    case 2:
      unpack(2, true, g, entries, count, 0);
      break;
    case 4:
      unpack(4, true, g, entries, count, 0);
      break;
    case 8:
      unpack(8, true, g, entries, count, 0);
      break;
    default:
      unpack(16, true, g, entries, count, 0);
      break;
  }
}

static void flush(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                  gathered *g, strew_sink *sink) {
  if (bins->carries_values) {
    strew_sink_push(job, sink, g->keys, NULL, g->count, g->payload.values, job->item_bytes);
  } else {
    strew_sink_push(job, sink, g->keys, g->payload.positions, g->count,
                    job->problem->values + batch->values, job->updates.inner->values);
  }
  g->count = 0;
}

void strew_bins_feed(const strew_job *job, const strew_place *batch, const strew_bins *bins,
                     int64_t first, int64_t end, strew_sink *sink) {
  int64_t entry_bytes = KEY_BYTES + bins->payload_bytes, pitch = bins->bin_count + 1;
  int64_t tile = job->crew.limits->tile, stride = chunk_bytes(bins);
  gathered g;
  g.count = 0;
  for (int64_t chunk = 0; chunk < bins->chunk_count; chunk++) {
    const uint16_t *starts = bins->starts + chunk * pitch;
    const char *entries = bins->entries + chunk * stride;
    if (chunk + 2 * SEGMENTS_AHEAD < bins->chunk_count) {
      const uint16_t *later = starts + SEGMENTS_AHEAD * pitch;
      __builtin_prefetch(later + SEGMENTS_AHEAD * pitch + first);
      int64_t at = later[first] * entry_bytes,
              last = strew_min(later[end] * entry_bytes, at + 1024);
      for (; at < last; at += STREW_LINE_BYTES)
        __builtin_prefetch(entries + SEGMENTS_AHEAD * stride + at);
    }
    for (int64_t i = starts[first], count; i < starts[end]; i += count) {
      count = strew_min(starts[end] - i, tile - g.count);
      gather(bins, &g, entries + i * entry_bytes, count, chunk * bins->chunk);
      if (g.count == tile) flush(job, batch, bins, &g, sink);
    }
  }
  if (g.count > 0) flush(job, batch, bins, &g, sink);
}
