#include "cpu/index/check.h"

#include <string.h>

#include "core/index_rule.h"
#include "core/view.h"
#include "cpu/exec/nest.h"

/* Terms with the same strides are read together, since they may share cache lines. */
typedef struct reading {
  const strew_executor *executor;
  const strew_term *terms;
  int term_count;
  strew_nest nest; /* Its `values` are the index. */
  int64_t items;
  int64_t *keys;    /* They are kept here, unless it is NULL. */
  atomic_uint seen; /* It has a bit for each strew_index_status. */
} reading;

static void read_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  reading *r = argument;
  int64_t buffer[STREW_TILE], end = strew_part_start(r->nest.count, r->items, item + 1);
  strew_offsets offsets = {r->nest.inner->values, NULL};
  unsigned seen = 0;
  for (int64_t i = strew_part_start(r->nest.count, r->items, item), count; i < end; i += count) {
    strew_place at;
    count = strew_min(strew_nest_seek(&r->nest, i, &strew_origin, &at),
                      strew_min(end - i, r->executor->thresholds.tile));
    for (int t = 0; t < r->term_count; t++) {
      int64_t *into = r->keys ? r->keys + i : buffer;
      const int64_t *keys;
      seen |= 1U << strew_resolve(r->executor, &r->terms[t], r->terms[t].index + at.values, offsets,
                                  count, into, &keys);
      if (r->keys && keys != into) memcpy(into, keys, (size_t)count * sizeof *keys);
    }
  }
  if (seen != 1U << STREW_ALL_IN_RANGE) atomic_fetch_or(&r->seen, seen);
}

static strew_index_status read_all(reading *r) {
  int64_t unit = r->term_count * (int64_t)sizeof(int64_t);
  bool is_small = strew_mul_saturate(r->nest.count, unit) < r->executor->thresholds.thread_bytes;
  r->items = is_small ? 1 : strew_item_count(r->executor, r->nest.count, unit);
  strew_execute(r->executor, r->items, read_part, r);
  unsigned seen = atomic_load(&r->seen);
  if (seen & 1U << STREW_SOME_DROPPED) return STREW_SOME_DROPPED;
  return seen & 1U << STREW_ALL_RESOLVED ? STREW_ALL_RESOLVED : STREW_ALL_IN_RANGE;
}

strew_index_status strew_resolve_all(const strew_executor *executor, const strew_term *term,
                                     int64_t *keys) {
  strew_loop line = {.count = term->operand->count, .values = term->operand->strides[0]};
  reading r = {executor, term, 1, strew_nest_of(&line, 1, 0), 0, keys, 0};
  return read_all(&r);
}

static bool needs_check(const strew_term *term) {
  return term->bounds == STREW_BOUNDS_RAISE && !term->in_range;
}

int64_t strew_bytes_to_check(const strew_problem *problem) {
  int64_t total = 0;
  for (int t = 0; t < problem->term_count; t++) {
    int64_t bytes =
        needs_check(&problem->terms[t]) ? strew_dtype_bytes(problem->terms[t].dtype) : 0;
    for (int l = 0; l < problem->loop_count; l++) {
      if (problem->loops[l].index[t]) bytes = strew_mul_saturate(bytes, problem->loops[l].count);
    }
    total = strew_mul_saturate(total + bytes, 1);
  }
  return total;
}

static bool move_together(const strew_problem *problem, int a, int b) {
  bool same = true;
  for (int l = 0; l < problem->loop_count; l++) {
    same &= problem->loops[l].index[a] == problem->loops[l].index[b];
  }
  return same;
}

/* Setting up threads and a nest would cost a small call more than its check does. */
static bool check_one_tile(const strew_executor *executor, const strew_problem *problem) {
  int64_t buffer[STREW_TILE];
  for (int t = 0; t < problem->term_count; t++) {
    const strew_term *term = &problem->terms[t];
    const int64_t *keys;
    strew_offsets offsets = {problem->loops->index[t], NULL};
    if (needs_check(term) &&
        strew_resolve(executor, term, term->index, offsets, problem->loops->count, buffer, &keys) ==
            STREW_SOME_DROPPED) {
      return false;
    }
  }
  return true;
}

bool strew_check_terms(const strew_executor *executor, const strew_problem *problem) {
  if (problem->loop_count == 1 && problem->loops->count <= executor->thresholds.tile) {
    return check_one_tile(executor, problem);
  }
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
    int rank = strew_nest_over(loops, problem->loop_count, shape, strides, strides, false).rank;
    strew_lengthen_inner_loop(loops, rank);
    reading r = {executor, &problem->terms[t], end - t, strew_nest_of(loops, rank, 0), 0, NULL, 0};
    if (read_all(&r) == STREW_SOME_DROPPED) return false;
  }
  return true;
}

strew_status strew_cpu_find_bad_index(const strew_env *env, const strew_term *term,
                                      strew_bad_index *bad) {
  strew_executor executor = strew_executor_for(env, 0);
  strew_view index = strew_view_distinct(term->operand);
  int64_t steps[STREW_MAX_RANK], buffer[STREW_TILE], step = 1;
  for (int d = index.rank - 1; d >= 0; d--) {
    steps[d] = step;
    step *= term->operand->shape[d];
  }
  /* The nest's `target` counts row-major positions, and its `values` are the index. */
  strew_loop loops[STREW_MAX_RANK];
  strew_nest nest = strew_nest_over(loops, index.rank, index.shape, steps, index.strides, true);
  strew_offsets offsets = {nest.inner->values, NULL};
  bad->position = -1;
  for (int64_t i = 0, count; i < nest.count; i += count) {
    strew_place at;
    const int64_t *keys;
    count = strew_min(strew_nest_seek(&nest, i, &strew_origin, &at), STREW_TILE);
    const char *first = index.data + at.values;
    if (strew_resolve(&executor, term, first, offsets, count, buffer, &keys) !=
        STREW_SOME_DROPPED) {
      continue;
    }
    int64_t j = 0;
    while (keys[j] != STREW_DROPPED) j++;
    *bad = (strew_bad_index){at.target + j * nest.inner->target,
                             strew_load_index(first + j * offsets.stride, index.dtype)};
    break;
  }
  return STREW_OK;
}

typedef struct measuring {
  strew_executor executor;
  strew_term term;
  int64_t count, items;
  atomic_llong end;
} measuring;

/* The end of some values, if it lies beyond `end`. */
static int64_t raise_end(const measuring *m, int64_t first, int64_t count, int64_t end) {
  const strew_key_kernels *kernels = m->executor.kernels->keys;
  const strew_term *term = &m->term;
  strew_offsets offsets = {term->operand->strides[0], NULL};
  const char *index = term->index + first * offsets.stride;
  int64_t values[STREW_TILE];
  if ((strew_is_key_list(term, index, offsets) &&
       kernels->are_in_range((const int64_t *)index, count, end)) ||
      kernels->load(values, term->dtype, index, offsets, count, end)) {
    return end;
  }
  for (int64_t j = 0; j < count; j++) {
    bool is_huge = values[j] == INT64_MAX || (values[j] < 0 && !strew_is_signed(term->dtype));
    end = is_huge ? INT64_MAX : strew_max(end, values[j] + 1);
  }
  return end;
}

static void measure_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  measuring *m = argument;
  int64_t last = strew_part_start(m->count, m->items, item + 1), end = atomic_load(&m->end);
  for (int64_t i = strew_part_start(m->count, m->items, item); i < last; i += STREW_TILE) {
    end = raise_end(m, i, strew_min(last - i, STREW_TILE), end);
  }
  long long known = atomic_load(&m->end);
  while (known < end && !atomic_compare_exchange_weak(&m->end, &known, end)) continue;
}

strew_status strew_cpu_index_end(const strew_env *env, const strew_view *index, int64_t *end) {
  int64_t count = index->strides[0] ? index->count : 1, unit = strew_dtype_bytes(index->dtype);
  measuring m = {.executor = strew_executor_for(env, count * unit),
                 .term = {.index = index->data, .dtype = index->dtype, .operand = index},
                 .count = count};
  m.items = strew_item_count(&m.executor, count, unit);
  /* Starting from the last value keeps a sorted index from raising the end in every tile. */
  atomic_init(&m.end, raise_end(&m, count - 1, 1, 0));
  strew_execute(&m.executor, m.items, measure_part, &m);
  *end = atomic_load(&m.end);
  return STREW_OK;
}
