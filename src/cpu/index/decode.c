#include "cpu/index/decode.h"

#include "core/index_rule.h"
#include "cpu/exec/transaction.h"

static const char *index_at(const strew_term *term, int t, const strew_span *span,
                            strew_offsets *offsets) {
  return term->index + span->at.index[t] + strew_skip_offsets(offsets, span->phase);
}

static const int64_t *resolve_term(const strew_job *job, const strew_term *term, const char *index,
                                   strew_offsets offsets, int64_t count, int64_t *buffer,
                                   bool *has_drops) {
  const int64_t *keys;
  if (strew_resolve(&job->executor, term, index, offsets, count, buffer, &keys) ==
      STREW_SOME_DROPPED) {
    *has_drops = true;
    if (term->bounds == STREW_BOUNDS_RAISE) atomic_store(&job->transaction->met_bad_index, true);
  }
  return keys;
}

/* Sums the terms as they stand, and returns false if any value needs resolving first. */
static bool sum_in_range(const strew_job *job, const strew_key_map *map,
                         const strew_offsets *offsets, const strew_span *span, int64_t *sums) {
  const strew_key_kernels *kernels = job->executor.kernels->keys;
  const int64_t *from = map->offsets ? map->offsets + span->phase : NULL;
  for (int t = 0; t < job->problem->term_count; t++, from = sums) {
    const strew_term *term = &job->problem->terms[t];
    int64_t loaded[STREW_TILE];
    strew_offsets own = offsets[t];
    const char *index = index_at(term, t, span, &own);
    bool is_key_list = strew_is_key_list(term, index, own);
    if (!is_key_list) kernels->load(loaded, term->dtype, index, own, span->count, term->extent);
    if (!kernels->add_scaled(sums, from, map->origin, is_key_list ? (const int64_t *)index : loaded,
                             map->factors[t], span->count, term->extent)) {
      return false;
    }
  }
  return job->problem->term_count > 0;
}

static void sum_resolved(const strew_job *job, const strew_key_map *map,
                         const strew_offsets *offsets, const strew_span *span,
                         int64_t *restrict sums, bool *has_drops) {
  int64_t count = span->count, resolved[STREW_TILE];
  for (int64_t i = 0; i < count; i++) {
    sums[i] = map->offsets ? map->offsets[span->phase + i] : map->origin;
  }
  for (int t = 0; t < job->problem->term_count; t++) {
    const strew_term *term = &job->problem->terms[t];
    strew_offsets own = offsets[t];
    const char *index = index_at(term, t, span, &own);
    const int64_t *keys = resolve_term(job, term, index, own, count, resolved, has_drops);
    /* The origin keeps every partial sum from being negative, so only a dropped one is. */
    for (int64_t i = 0, factor = map->factors[t]; i < count; i++) {
      sums[i] = (sums[i] + keys[i] * factor) | -(int64_t)((sums[i] | keys[i]) < 0);
    }
  }
}

const int64_t *strew_decode(const strew_job *job, const strew_key_map *map,
                            const strew_offsets *offsets, const strew_span *span, int64_t *buffer,
                            bool *has_drops) {
  const strew_problem *problem = job->problem;
  if (problem->term_count == 1 && !map->offsets) {
    strew_offsets own = offsets[0];
    const char *index = index_at(problem->terms, 0, span, &own);
    return resolve_term(job, problem->terms, index, own, span->count, buffer, has_drops);
  }
  if (!sum_in_range(job, map, offsets, span, buffer)) {
    sum_resolved(job, map, offsets, span, buffer, has_drops);
  }
  return buffer;
}

void strew_read_tile(const strew_job *job, const strew_place *batch, int64_t first, int64_t end,
                     strew_tile *tile) {
  strew_seek_span(&job->tiling, batch, first, end, &tile->span);
  tile->has_drops = job->sources_drop;
  tile->keys = strew_decode(job, &job->key_map, job->tiling.index, &tile->span, tile->buffer,
                            &tile->has_drops);
  if (!job->sources_drop) return;
  for (int64_t i = 0; i < tile->span.count; i++) {
    tile->buffer[i] = job->sources[first + i] < 0 ? STREW_DROPPED : tile->keys[i];
  }
  tile->keys = tile->buffer;
}

strew_key_bounds strew_bound_keys(const strew_job *job, int64_t first, int64_t end) {
  const strew_key_kernels *kernels = job->executor.kernels->keys;
  const strew_term *term = job->problem->terms;
  if (job->problem->term_count == 1 && job->updates.rank == 1 && !job->sources_drop &&
      strew_is_key_list(term, term->index, job->tiling.index[0])) {
    /* The bounds nearly always show that the index needs no decoding. */
    const int64_t *index = (const int64_t *)term->index + first;
    strew_key_bounds bounds = kernels->find_bounds(index, end - first, STREW_LEAD_BYTES);
    if (bounds.high < (uint64_t)job->key_count) return bounds;
  }
  strew_key_bounds bounds = STREW_NO_KEYS;
  strew_tile tile;
  for (int64_t i = first; i < end; i += tile.span.count) {
    strew_read_tile(job, &strew_origin, i, end, &tile);
    bounds = strew_join_bounds(bounds, kernels->find_bounds(tile.keys, tile.span.count, 0));
  }
  return bounds;
}

int64_t strew_peek_key(const strew_job *job, int64_t update) {
  strew_place at;
  strew_nest_seek(&job->updates, update, &strew_origin, &at);
  int64_t key = job->key_map.origin;
  for (int t = 0; t < job->problem->term_count; t++) {
    const strew_term *term = &job->problem->terms[t];
    int64_t position = strew_resolve_index(strew_load_index(term->index + at.index[t], term->dtype),
                                           strew_is_signed(term->dtype), term->extent, term->bounds,
                                           term->allow_negative);
    if (position < 0) return STREW_DROPPED;
    key += position * job->key_map.factors[t];
  }
  return key;
}
