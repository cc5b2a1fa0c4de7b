#include "cpu/index/masks.h"

#include <string.h>

#include "core/view.h"

/* Whether the rows are short, and follow each other in the mask though not in the target. */
static bool joins_rows(const strew_mask_chunks *m) {
  const strew_loop *row = m->nest.inner;
  return m->nest.rank > 1 && row->count <= m->executor.thresholds.tile / 4 &&
         row[-1].values == row->count * row->values;
}

/* Like strew_nest_seek, but a run goes on through the rows that join. */
static int64_t seek_run(const strew_mask_chunks *m, int64_t i, strew_place *at) {
  const strew_loop *row = m->nest.inner;
  int64_t run = strew_nest_seek(&m->nest, i, &strew_origin, at);
  if (!joins_rows(m)) return run;
  int64_t plane = row[-1].count * row->count;
  return plane - i % plane;
}

static void count_chunk(void *argument, int64_t chunk, int64_t worker) {
  (void)worker;
  strew_mask_chunks *m = argument;
  int64_t trues = 0, end = strew_part_start(m->nest.count, m->count, chunk + 1);
  for (int64_t i = strew_part_start(m->nest.count, m->count, chunk), run; i < end; i += run) {
    strew_place at;
    run = strew_min(seek_run(m, i, &at), end - i);
    trues +=
        m->executor.kernels->lists->count_trues(m->mask + at.values, m->nest.inner->values, run);
  }
  m->starts[chunk + 1] = trues;
}

static void cut(const strew_executor *executor, const strew_view *mask, const int64_t *steps,
                bool ordered, strew_mask_chunks *m) {
  m->executor = *executor;
  m->mask = mask->data;
  m->nest = strew_nest_over(m->loops, mask->rank, mask->shape, steps, mask->strides, ordered);
  if (!ordered) strew_lengthen_inner_loop(m->loops, m->nest.rank);
  m->count = strew_min(strew_item_count(executor, mask->count, 4), STREW_MASK_CHUNKS);
  m->starts[0] = 0;
  if (ordered && m->count == 1) return; /* A listing needs no total. */
  strew_execute(executor, m->count, count_chunk, m);
  for (int64_t chunk = 0; chunk < m->count; chunk++) m->starts[chunk + 1] += m->starts[chunk];
}

void strew_cut_mask(const strew_executor *executor, const strew_term *term,
                    strew_mask_chunks *chunks) {
  chunks->cells = (strew_plane){term->operand->data, 0, 0};
  chunks->origin = term->mask.origin;
  cut(executor, term->operand, term->mask.steps, true, chunks);
}

strew_status strew_cpu_count_mask(const strew_env *env, const strew_view *mask, int64_t *count) {
  strew_view distinct = strew_view_distinct(mask);
  strew_executor executor = strew_executor_for(env, distinct.count);
  strew_mask_chunks chunks;
  cut(&executor, &distinct, distinct.strides, false, &chunks);
  *count = chunks.starts[chunks.count] * (mask->count / distinct.count);
  return STREW_OK;
}

/* Lists how far each element of some joined rows lies from the first in the target. */
static void list_places(const strew_loop *row, int64_t count, int64_t *places) {
  for (int64_t i = 0; i < count; i++) {
    places[i] = i < row->count ? i * row->target : places[i - row->count] + row[-1].target;
  }
}

/* Lists the keys of a run that starts with element `i`. Unless rows join, `places` is NULL. */
static int64_t list_run(const strew_mask_chunks *m, const int64_t *places, int64_t i,
                        const strew_place *at, int64_t run, int64_t *keys) {
  const strew_list_kernels *lists = m->executor.kernels->lists;
  const strew_loop *row = m->nest.inner;
  const char *mask = m->mask + at->values;
  int64_t key = m->origin + at->target;
  if (!places) return lists->list_trues(keys, mask, row->values, run, key, row->target, m->cells);
  int64_t column = i % row->count;
  strew_plane no_cells = {m->cells.at, 0, 0};
  int64_t count = lists->list_trues(keys, mask, row->values, run, column, 1, no_cells);
  key -= places[column];
  for (int64_t j = 0; j < count; j++) keys[j] = key + places[keys[j]];
  return count;
}

void strew_list_chunk(const strew_mask_chunks *chunks, int64_t chunk, strew_keys_fn *take,
                      void *argument) {
  int64_t keys[2 * STREW_TILE + STREW_LIST_SLACK], listed = 0, position = chunks->starts[chunk];
  int64_t tile = chunks->executor.thresholds.tile,
          end = strew_part_start(chunks->nest.count, chunks->count, chunk + 1);
  int64_t room[STREW_TILE + STREW_TILE / 4], *places = joins_rows(chunks) ? room : NULL;
  if (places) {
    const strew_loop *row = chunks->nest.inner;
    list_places(row, strew_min(tile + row->count, row[-1].count * row->count), places);
  }
  for (int64_t i = strew_part_start(chunks->nest.count, chunks->count, chunk), run; i < end;
       i += run) {
    strew_place at;
    run = strew_min(seek_run(chunks, i, &at), strew_min(end - i, tile));
    listed += list_run(chunks, places, i, &at, run, keys + listed);
    if (listed >= tile || (listed > 0 && i + run == end)) {
      take(argument, keys, listed, position);
      position += listed;
      listed = 0;
    }
  }
}

typedef struct listing {
  strew_mask_chunks chunks;
  int64_t *keys;
} listing;

static void keep(void *argument, const int64_t *keys, int64_t count, int64_t position) {
  memcpy(((listing *)argument)->keys + position, keys, (size_t)count * sizeof *keys);
}

static void keep_chunk(void *argument, int64_t chunk, int64_t worker) {
  (void)worker;
  strew_list_chunk(&((listing *)argument)->chunks, chunk, keep, argument);
}

strew_status strew_list_mask(const strew_executor *executor, strew_term *term) {
  listing l;
  l.keys = strew_allocate_list(executor, term->mask.count);
  if (!l.keys) return strew_scratch_status(executor->env);
  strew_cut_mask(executor, term, &l.chunks);
  strew_execute(executor, l.chunks.count, keep_chunk, &l);
  term->index = (const char *)l.keys;
  return STREW_OK;
}
