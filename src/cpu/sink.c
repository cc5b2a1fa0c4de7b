#include "cpu/sink.h"

#include <string.h>

#include "cpu/indices.h"

strew_region strew_region_of(const strew_job *job, const strew_place *batch, int64_t first_key,
                             int64_t end_key, const strew_loop *across, int64_t first_column,
                             int64_t end_column) {
  strew_region region = {.table = {job->table + batch->table + first_key * job->key_stride +
                                       first_column * across->target,
                                   job->key_stride, across->target},
                         .first_key = first_key,
                         .key_count = end_key - first_key,
                         .width = end_column - first_column,
                         .value_offset = first_column * across->values,
                         .is_lanes = across != job->row};
  if (job->copies_in) {
    int64_t stride = job->problem->terms[0].data_stride;
    int64_t offset = batch->initial + first_key * stride + first_column * across->data;
    region.initial = (strew_plane){job->problem->data->data + offset, stride, across->data};
  }
  return region;
}

void strew_region_copy(const strew_job *job, const strew_region *region, strew_plane to,
                       strew_plane from, bool streams) {
  job->crew.kernels->copy(to, from, region->key_count, region->width, job->item_bytes, streams);
}

void strew_region_copy_in(const strew_job *job, const strew_region *region, bool streams) {
  if (region->initial.at) strew_region_copy(job, region, region->table, region->initial, streams);
}

/* Hits tell which cells to finish. A bool needs that too, as only results become 0 or 1. */
static bool counts_hits(const strew_job *job) {
  return !job->is_plain ||
         (job->problem->dtype == STREW_BOOL && strew_reduce_of(job->problem) != STREW_ASSIGN);
}

/* Whether a cell that was hit differs from the identity, unless all its updates were the identity.
 * Then only such updates need to be counted. */
static bool hits_show(const strew_job *job) {
  const strew_problem *problem = job->problem;
  return job->is_crowded && job->width == 1 && !problem->include_self &&
         (job->op >= STREW_OP_MIN ||
          (strew_reduce_of(problem) == STREW_ADD && problem->dtype >= STREW_FLOAT16));
}

static void count_shown_hits(const strew_job *job, const strew_sink *sink) {
  char identity[STREW_MAX_ELEMENT_BYTES];
  job->type->identity(job->op, identity);
  for (int64_t k = 0, held = job->type->held_bytes; k < sink->region.key_count; k++) {
    sink->hits[k] |= memcmp(sink->updates.cells.at + k * held, identity, (size_t)held) != 0;
  }
}

bool strew_can_buffer(const strew_job *job) {
  enum { MOST_KEYS_PER_UPDATE = 8 };
  char identity[STREW_MAX_ELEMENT_BYTES];
  return job->is_dense && job->updates.count <= UINT32_MAX &&
         job->key_count <= MOST_KEYS_PER_UPDATE * job->updates.count &&
         (job->problem->include_self || job->type->identity(job->op, identity));
}

static int64_t held_bytes(const strew_job *job, int64_t keys, int64_t width) {
  return strew_round_up(strew_mul_saturate(strew_mul_saturate(keys, width), job->type->held_bytes),
                        sizeof(uint32_t));
}

int64_t strew_buffer_bytes(const strew_job *job, int64_t keys, int64_t width, bool is_lanes) {
  int64_t hits = counts_hits(job) ? strew_mul_saturate(keys, is_lanes ? width : 1) : 0;
  return held_bytes(job, keys, width) + hits * (int64_t)sizeof(uint32_t);
}

int64_t strew_buffer_budget(const strew_job *job, int64_t width) {
  int64_t per_update = 2 * width * job->item_bytes + (job->batches.count == 1 ? 16 : 0);
  return strew_mul_saturate(job->updates.count, per_update) + (2 << 20);
}

static void start(const strew_job *job, const strew_region *region, void *buffer,
                  strew_sink *sink) {
  const strew_limits *limits = job->crew.limits;
  int64_t held = job->type->held_bytes,
          bytes = strew_mul_saturate(region->key_count, region->width * held);
  sink->region = *region;
  sink->is_buffered = buffer != NULL;
  sink->hits = NULL;
  sink->updates = (strew_updates){
      .op = job->op,
      .far = bytes >
             (region->width * held <= STREW_LINE_BYTES ? limits->shared_bytes : limits->near_bytes),
      .cells = buffer ? (strew_plane){buffer, region->width * held, held} : region->table,
      .values.step = job->row->values,
      .width = region->width,
      .first_key = region->first_key,
      .key_count = region->key_count};
  if (!buffer || !counts_hits(job)) return;
  int64_t offset = held_bytes(job, region->key_count, region->width);
  int64_t end = strew_buffer_bytes(job, region->key_count, region->width, region->is_lanes);
  sink->hits = (uint32_t *)((char *)buffer + offset);
  memset(sink->hits, 0, (size_t)(end - offset));
}

void strew_sink_open_blank(const strew_job *job, const strew_region *region, void *buffer,
                           strew_sink *sink) {
  char identity[STREW_MAX_ELEMENT_BYTES];
  start(job, region, buffer, sink);
  job->type->identity(job->op, identity);
  job->crew.kernels->copy(sink->updates.cells, (strew_plane){identity, 0, 0}, region->key_count,
                          region->width, job->type->held_bytes, false);
}

/* A region as lines of cells, as long as its layout allows. */
static int64_t lines_of(const strew_region *region, strew_plane *plane, int64_t *length) {
  if (region->width == 1) plane->step = plane->stride;
  bool is_one = plane->stride == region->width * plane->step;
  *length = is_one ? region->key_count * region->width : region->width;
  return is_one ? 1 : region->key_count;
}

void strew_sink_open(const strew_job *job, const strew_region *region, void *buffer,
                     strew_sink *sink) {
  if (!job->problem->include_self) {
    strew_sink_open_blank(job, region, buffer, sink);
    return;
  }
  start(job, region, buffer, sink);
  strew_plane from = region->initial.at ? region->initial : region->table;
  if (!buffer) {
    /* Few updates will not bring back much of what is streamed out. */
    bool is_sparse =
        job->updates.count < strew_job_reach(job) / (4 * strew_max(job->row_bytes, 64));
    strew_region_copy_in(job, region, job->streams && is_sparse);
  } else if (!sink->hits) {
    strew_region_copy(job, region, sink->updates.cells, from, false);
  } else {
    int64_t length, lines = lines_of(region, &from, &length);
    for (int64_t i = 0; i < lines; i++) {
      job->type->widen((char *)buffer + i * sink->updates.cells.stride, from.at + i * from.stride,
                       from.step, length);
    }
  }
}

/* A new output is not in the caches, and nor by now are the pieces of a large one that a block of
 * lanes was packed from. Short pieces must be whole lines, or their ends cost more than is saved.
 */
static bool commit_streams(const strew_job *job, const strew_region *region) {
  const strew_limits *limits = job->crew.limits;
  if (!region->is_lanes) return job->streams && region->initial.at;
  if (region->width * job->item_bytes >= limits->piece_bytes) return job->streams;
  return ((uintptr_t)region->table.at | (uint64_t)region->table.stride) % STREW_LINE_BYTES == 0 &&
         job->problem->out->count * job->item_bytes >= limits->stream_bytes;
}

void strew_sink_commit(const strew_job *job, const strew_sink *sink) {
  if (!sink->is_buffered || job->problem->gathers) return;
  const strew_region *region = &sink->region;
  strew_plane table = region->table, held = sink->updates.cells;
  if (!sink->hits) {
    strew_region_copy(job, region, table, held, commit_streams(job, region));
    return;
  }
  strew_region_copy_in(job, region, false);
  if (hits_show(job) && !region->is_lanes) count_shown_hits(job, sink);
  int64_t extra_hits =
      strew_reduce_of(job->problem) == STREW_MEAN ? job->problem->include_self : -1;
  if (region->is_lanes || region->width == 1) {
    int64_t length, lines = lines_of(region, &table, &length);
    for (int64_t i = 0; i < lines; i++) {
      job->type->finish_cells(table.at + i * table.stride, table.step, held.at + i * held.stride,
                              length, sink->hits + i * length, extra_hits);
    }
    return;
  }
  for (int64_t k = 0; k < region->key_count; k++) {
    if (sink->hits[k] == 0) continue;
    job->type->finish_row(table.at + k * table.stride, table.step, held.at + k * held.stride,
                          region->width, extra_hits < 0 ? 0 : sink->hits[k] + extra_hits);
  }
}

void strew_sink_merge(const strew_job *job, const strew_sink *sinks, int64_t count,
                      int64_t first_key, int64_t end_key) {
  strew_sink part = sinks[0];
  int64_t keys = end_key - first_key, offset = first_key * part.updates.cells.stride;
  part.region.table.at += first_key * part.region.table.stride;
  part.region.key_count = keys;
  part.updates.cells.at += offset;
  if (part.hits) part.hits += first_key;
  for (int64_t s = 1; s < count; s++) {
    job->type->merge(job->op, part.updates.cells.at, sinks[s].updates.cells.at + offset,
                     keys * part.region.width);
    for (int64_t k = 0; part.hits && k < keys; k++) part.hits[k] += sinks[s].hits[first_key + k];
  }
  strew_sink_commit(job, &part);
}

int64_t strew_sink_push(const strew_job *job, strew_sink *sink, const int64_t *keys,
                        const int64_t *positions, int64_t count, char *values, int64_t stride) {
  strew_updates *updates = &sink->updates;
  updates->keys = keys;
  updates->positions = positions;
  updates->count = count;
  updates->values.at = values + sink->region.value_offset;
  updates->values.stride = stride;
  int64_t done = updates->width == 1 ? job->type->scalars(updates) : job->type->rows(updates);
  uint32_t *hits = sink->hits;
  if (!hits) return done;
  if (hits_show(job) && !positions && stride == job->item_bytes &&
      !job->type->may_hold_identity(job->op, updates->values.at, done)) {
    return done;
  }
#pragma GCC unroll 4
  for (int64_t i = 0, first_key = updates->first_key; i < done; i++) hits[keys[i] - first_key]++;
  return done;
}

void strew_sink_warm(const strew_job *job, strew_sink *sink) {
  const strew_region *region = &sink->region;
  int64_t row_bytes = region->width * job->item_bytes, bytes = region->key_count * row_bytes;
  bool is_packed = region->table.stride == row_bytes &&
                   (region->width == 1 || region->table.step == job->item_bytes);
  bool meets_most_lines =
      job->updates.count / 2 >= strew_job_reach(job) / strew_max(job->row_bytes, STREW_LINE_BYTES);
  if (sink->is_buffered || bytes > 2 * job->crew.limits->near_bytes) return;
  if (!region->initial.at && (!is_packed || !meets_most_lines)) return;
  if (!region->initial.at) job->crew.kernels->warm(region->table.at, bytes);
  sink->updates.far = false;
}

void strew_fill_results(const strew_job *job, strew_plane results, int64_t rows, int64_t width) {
  strew_plane fill = {(char *)job->problem->fill, 0, 0};
  job->crew.kernels->copy(results, fill, rows, width, job->item_bytes, false);
}

/* Returns how many keys were the sink's, or -1 as `select` does. */
static int64_t push_own(const strew_job *job, strew_sink *sink, const int64_t *keys, int64_t count,
                        char *values, int64_t extent) {
  int64_t kept[STREW_TILE + STREW_LIST_SLACK], positions[STREW_TILE + STREW_LIST_SLACK];
  count = job->crew.kernels->lists->select(kept, positions, keys, count, sink->region.first_key,
                                           sink->region.key_count, extent);
  if (count <= 0) return count;
  return strew_sink_push(job, sink, kept, positions, count, values, job->updates.inner->values);
}

/* Hands the index to the kernels as it is. Returns how many updates that got through. */
static int64_t feed_directly(strew_job *job, strew_sink *sink, const strew_place *batch,
                             int64_t first, int64_t end, bool filters) {
  const strew_term *term = job->problem->terms;
  const strew_loop *inner = job->updates.inner;
  strew_place at;
  int64_t run = strew_min(strew_nest_seek(&job->updates, first, batch, &at), end - first);
  const char *index = term->index + at.index[0];
  char *values = job->problem->values + at.values;
  if (!strew_is_key_list(term, index, inner->index[0])) return 0;
  const int64_t *keys = (const int64_t *)index;
  if (filters || sink->hits) run = strew_min(run, job->crew.limits->tile);
  if (filters) return push_own(job, sink, keys, run, values, job->key_count) < 0 ? 0 : run;
  return strew_sink_push(job, sink, keys, NULL, run, values, inner->values);
}

void strew_sink_feed(strew_job *job, strew_sink *sink, const strew_place *batch, int64_t first,
                     int64_t end, bool filters) {
  const strew_region *region = &sink->region;
  int64_t stride = job->updates.inner->values;
  while (first < end) {
    int64_t done = job->has_keys ? feed_directly(job, sink, batch, first, end, filters) : 0;
    first += done;
    if (done > 0) continue;
    strew_tile tile;
    strew_job_tile(job, batch, first, end, &tile);
    first += tile.count;
    char *values = job->problem->values + tile.at.values;
    if (!filters && !tile.has_drops) {
      strew_sink_push(job, sink, tile.keys, NULL, tile.count, values, stride);
      continue;
    }
    if (job->problem->gathers) {
      strew_plane results = {values + region->value_offset, stride, job->row->values};
      strew_fill_results(job, results, tile.count, region->width);
      sink->updates.op = STREW_OP_TAKE; /* their lines are in the cache by now */
    }
    push_own(job, sink, tile.keys, tile.count, values, 0);
  }
}
