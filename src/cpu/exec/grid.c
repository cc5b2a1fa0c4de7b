#include "cpu/exec/grid.h"

#include <string.h>

#include "cpu/index/decode.h"

static strew_plane values_at(const strew_job *job, const strew_place *at) {
  return (strew_plane){job->problem->values + at->values, job->updates.inner->values,
                       job->batches.inner->values};
}

/* Hands the index to the kernel as it is. Returns how many elements got through. */
static int64_t feed_undecoded(const strew_job *job, const strew_accumulation *totals,
                              const strew_place *at, int64_t rows) {
  const strew_term *term = job->problem->terms;
  const char *index = term->index + at->index[0];
  int64_t pitch = job->updates.inner->index[0];
  if (!strew_is_key_list(term, index, (strew_offsets){job->batches.inner->index[0], NULL}) ||
      pitch % (int64_t)sizeof(int64_t) != 0) {
    return 0;
  }
  strew_grid_updates grid = {totals->updates, pitch / (int64_t)sizeof(int64_t), false};
  grid.updates.keys = (const int64_t *)index;
  grid.updates.key_lead = STREW_LEAD_BYTES;
  grid.updates.values = values_at(job, at);
  grid.updates.count = rows;
  return job->method.loops->grid(&grid);
}

/* Returns whether any key is dropped. */
static bool decode_rows(const strew_job *job, const strew_place *at, int64_t rows, int64_t width,
                        int64_t *keys) {
  const strew_loop *down = job->updates.inner, *across = job->batches.inner;
  int terms = job->problem->term_count;
  strew_offsets offsets[STREW_MAX_TERMS];
  bool rows_adjoin = true, has_drops = false;
  for (int t = 0; t < terms; t++) {
    offsets[t] = (strew_offsets){across->index[t], NULL};
    rows_adjoin &= down->index[t] == width * across->index[t];
  }
  strew_span span = {*at, 0, rows_adjoin ? rows * width : width};
  for (int64_t done = 0; done < rows * width; done += span.count) {
    const int64_t *found =
        strew_decode(job, &job->key_map, offsets, &span, keys + done, &has_drops);
    if (found != keys + done) memcpy(keys + done, found, (size_t)span.count * sizeof *keys);
    strew_advance(&span.at, down, terms, 1);
  }
  return has_drops;
}

static void count_hits(uint32_t *hits, const int64_t *keys, int64_t rows, int64_t width) {
  for (int64_t i = 0; i < rows; i++, keys += width) {
    for (int64_t j = 0; j < width; j++) {
      if (keys[j] != STREW_DROPPED) hits[keys[j] * width + j]++;
    }
  }
}

/* The first `applied` elements have been applied already. */
static void feed_decoded(const strew_job *job, strew_accumulation *totals, const strew_place *at,
                         int64_t rows, int64_t applied) {
  const strew_method *method = &job->method;
  _Alignas(STREW_LINE_BYTES) char block[STREW_TILE * STREW_MAX_ELEMENT_BYTES];
  int64_t keys[STREW_TILE], width = totals->region.width;
  strew_grid_updates grid = {totals->updates, width, true};
  grid.updates.keys = keys;
  grid.updates.values = values_at(job, at);
  grid.updates.count = rows;
  if (decode_rows(job, at, rows, width, keys) && job->problem->gathers) {
    strew_plane fill = {(char *)job->problem->fill, 0, 0};
    job->executor.kernels->planes->copy(grid.updates.values, fill, rows, width, job->element_bytes,
                                        false);
  }
  for (int64_t j = 0; !job->problem->gathers && j < applied; j++) keys[j] = STREW_DROPPED;
  if (method->is_staged) {
    int64_t each = method->accumulator_bytes;
    strew_rows values = {grid.updates.values, NULL, rows, width};
    strew_stage_rows(job, block, &values, (strew_plane){0});
    grid.updates.values = (strew_plane){block, width * each, each};
  }
  (method->is_staged ? method->staged_loops : method->loops)->grid(&grid);
  if (totals->hits_kind != STREW_HITS_IGNORED) count_hits(strew_hits_of(totals), keys, rows, width);
}

void strew_feed_grid(const strew_job *job, strew_accumulation *totals, strew_place *at,
                     int64_t rows) {
  int terms = job->problem->term_count;
  int64_t width = totals->region.width;
  bool may_skip_decoding =
      terms == 1 && totals->hits_kind == STREW_HITS_IGNORED && !job->method.is_staged;
  while (rows > 0) {
    int64_t done = may_skip_decoding ? feed_undecoded(job, totals, at, rows) : 0;
    rows -= done / width;
    if (rows == 0) return;
    strew_advance(at, job->updates.inner, terms, done / width);
    int64_t some = strew_min(rows, job->executor.thresholds.tile / width);
    feed_decoded(job, totals, at, some, done % width);
    strew_advance(at, job->updates.inner, terms, some);
    rows -= some;
  }
}
