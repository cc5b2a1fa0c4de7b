#include "cpu/indices.h"

#include <string.h>

#include "core/index_rule.h"
#include "core/view.h"
#include "cpu/nest.h"

strew_findings strew_resolve(const strew_crew *crew, const strew_term *term, const char *index,
                             int64_t stride, int64_t count, int64_t *buffer, const int64_t **keys) {
  const strew_key_kernels *kernels = crew->kernels->keys;
  if (strew_is_key_list(term, index, stride)) {
    *keys = (const int64_t *)index;
    if (term->in_range || kernels->are_plain(*keys, count, term->extent)) return STREW_ALL_PLAIN;
  }
  *keys = buffer;
  if (kernels->load(buffer, term->dtype, index, stride, count, term->extent))
    return STREW_ALL_PLAIN;
  bool is_signed = strew_is_signed(term->dtype);
  if (term->bounds == STREW_BOUNDS_RAISE || term->bounds == STREW_BOUNDS_DROP) {
    int64_t turn = is_signed && term->allow_negative ? term->extent : 0;
    return kernels->drop_strays(buffer, count, term->extent, turn) ? STREW_SOME_DROPPED
                                                                   : STREW_ALL_RESOLVED;
  }
  for (int64_t i = 0; i < count; i++) {
    buffer[i] = strew_resolve_index((uint64_t)buffer[i], is_signed, term->extent, term->bounds,
                                    term->allow_negative);
  }
  return STREW_ALL_RESOLVED;
}

/* Terms with the same strides are read together, since they may share cache lines. */
typedef struct reading {
  const strew_crew *crew;
  const strew_term *terms;
  int term_count;
  strew_nest nest; /* `table` is the stride of the index */
  int64_t items;
  int64_t *keys;    /* where to keep them, or NULL */
  atomic_uint seen; /* a bit for each of the strew_findings */
} reading;

static void read_share(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  reading *r = argument;
  int64_t buffer[STREW_TILE], end = strew_part_start(r->nest.count, r->items, item + 1);
  unsigned seen = 0;
  for (int64_t i = strew_part_start(r->nest.count, r->items, item), count; i < end; i += count) {
    strew_place at;
    count = strew_min(strew_nest_seek(&r->nest, i, &strew_origin, &at),
                      strew_min(end - i, r->crew->limits->tile));
    for (int t = 0; t < r->term_count; t++) {
      const int64_t *keys;
      seen |= 1U << strew_resolve(r->crew, &r->terms[t], r->terms[t].index + at.table,
                                  r->nest.inner->target, count, buffer, &keys);
      if (r->keys) memcpy(r->keys + i, keys, (size_t)count * sizeof *keys);
    }
  }
  if (seen > 1) atomic_fetch_or(&r->seen, seen);
}

static strew_findings read_all(reading *r) {
  int64_t unit = r->term_count * (int64_t)sizeof(int64_t);
  strew_crew crew = *r->crew;
  if (strew_mul_saturate(r->nest.count, unit) < crew.limits->thread_bytes) crew.threads = 1;
  r->items = strew_crew_items(&crew, r->nest.count, unit);
  strew_crew_run(&crew, r->items, read_share, r);
  unsigned seen = atomic_load(&r->seen);
  if (seen & 1U << STREW_SOME_DROPPED) return STREW_SOME_DROPPED;
  return seen ? STREW_ALL_RESOLVED : STREW_ALL_PLAIN;
}

strew_findings strew_resolve_all(const strew_crew *crew, const strew_term *term, int64_t *keys) {
  strew_loop line = {.count = term->operand->count, .target = term->operand->strides[0]};
  reading r = {crew, term, 1, strew_nest_of(&line, 1, 0), 0, keys, 0};
  return read_all(&r);
}

static bool needs_check(const strew_term *term) {
  return term->bounds == STREW_BOUNDS_RAISE && !term->in_range;
}

static bool move_together(const strew_problem *problem, int a, int b) {
  bool same = true;
  for (int l = 0; l < problem->loop_count; l++) {
    same &= problem->loops[l].index[a] == problem->loops[l].index[b];
  }
  return same;
}

bool strew_cpu_check_indices(const strew_crew *crew, strew_problem *problem) {
  for (int t = 0, end; t < problem->term_count; t = end) {
    end = t + 1;
    if (!needs_check(&problem->terms[t])) continue;
    while (end < problem->term_count && needs_check(&problem->terms[end]) &&
           move_together(problem, t, end)) {
      end++;
    }
    int64_t shape[STREW_MAX_RANK], strides[STREW_MAX_RANK];
    for (int l = 0; l < problem->loop_count; l++) {
      strides[l] = problem->loops[l].index[t];
      shape[l] = strides[l] ? problem->loops[l].count : 1;
    }
    strew_loop loops[STREW_MAX_RANK];
    strew_nest nest = strew_nest_over(loops, problem->loop_count, shape, strides, strides, false);
    reading r = {crew, &problem->terms[t], end - t, nest, 0, NULL, 0};
    strew_findings findings = read_all(&r);
    if (findings == STREW_SOME_DROPPED) return false;
    for (int u = t; u < end; u++) problem->terms[u].in_range = findings == STREW_ALL_PLAIN;
  }
  return true;
}

strew_status strew_cpu_find_bad_index(const strew_env *site, const strew_term *term,
                                      strew_bad_index *bad) {
  strew_crew crew = strew_crew_for(site, 0);
  strew_view index = strew_view_distinct(term->operand);
  int64_t places[STREW_MAX_RANK], buffer[STREW_TILE], place = 1;
  for (int d = index.rank - 1; d >= 0; d--) {
    places[d] = place;
    place *= term->operand->shape[d];
  }
  strew_loop loops[STREW_MAX_RANK];
  strew_nest nest = strew_nest_over(loops, index.rank, index.shape, index.strides, places, true);
  bad->position = -1;
  for (int64_t i = 0, count; i < nest.count; i += count) {
    strew_place at;
    count = strew_min(strew_nest_seek(&nest, i, &strew_origin, &at), STREW_TILE);
    if (crew.kernels->keys->load(buffer, index.dtype, index.data + at.table, nest.inner->target,
                                 count, term->extent)) {
      continue;
    }
    for (int64_t j = 0; j < count; j++) {
      if (strew_resolve_index((uint64_t)buffer[j], strew_is_signed(index.dtype), term->extent,
                              term->bounds, term->allow_negative) < 0) {
        *bad = (strew_bad_index){at.values + j * nest.inner->values, (uint64_t)buffer[j]};
        return STREW_OK;
      }
    }
  }
  return STREW_OK;
}

typedef struct measuring {
  strew_crew crew;
  const strew_view *index;
  int64_t count, items;
  atomic_llong end;
} measuring;

static void measure_share(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  measuring *m = argument;
  const strew_view *index = m->index;
  int64_t buffer[STREW_TILE], end = 0, last = strew_part_start(m->count, m->items, item + 1);
  for (int64_t i = strew_part_start(m->count, m->items, item); i < last; i += STREW_TILE) {
    int64_t count = strew_min(last - i, STREW_TILE);
    if (m->crew.kernels->keys->load(buffer, index->dtype, index->data + i * index->strides[0],
                                    index->strides[0], count, end)) {
      continue;
    }
    for (int64_t j = 0; j < count; j++) {
      bool is_huge = buffer[j] == INT64_MAX || (buffer[j] < 0 && !strew_is_signed(index->dtype));
      end = is_huge ? INT64_MAX : strew_max(end, buffer[j] + 1);
    }
  }
  long long known = atomic_load(&m->end);
  while (known < end && !atomic_compare_exchange_weak(&m->end, &known, end)) continue;
}

strew_status strew_cpu_index_end(const strew_env *site, const strew_view *index, int64_t *end) {
  int64_t count = index->strides[0] ? index->count : 1, unit = strew_dtype_bytes(index->dtype);
  measuring m = {strew_crew_for(site, count * unit), index, count, 0, 0};
  m.items = strew_crew_items(&m.crew, count, unit);
  strew_crew_run(&m.crew, m.items, measure_share, &m);
  *end = atomic_load(&m.end);
  return STREW_OK;
}
