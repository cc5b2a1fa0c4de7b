#include "cpu/index/masks.h"

#include <string.h>

#include "core/view.h"

static void count_chunk(void *argument, int64_t chunk, int64_t worker) {
  (void)worker;
  strew_mask_chunks *m = argument;
  int64_t trues = 0, end = strew_part_start(m->nest.count, m->count, chunk + 1);
  for (int64_t i = strew_part_start(m->nest.count, m->count, chunk), run; i < end; i += run) {
    strew_place at;
    run = strew_min(strew_nest_seek(&m->nest, i, &strew_origin, &at), end - i);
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

void strew_list_chunk(const strew_mask_chunks *chunks, int64_t chunk, strew_keys_fn *take,
                      void *argument) {
  int64_t keys[2 * STREW_TILE + STREW_LIST_SLACK], listed = 0, position = chunks->starts[chunk];
  int64_t tile = chunks->executor.thresholds.tile,
          end = strew_part_start(chunks->nest.count, chunks->count, chunk + 1);
  for (int64_t i = strew_part_start(chunks->nest.count, chunks->count, chunk), run; i < end;
       i += run) {
    strew_place at;
    run =
        strew_min(strew_nest_seek(&chunks->nest, i, &strew_origin, &at), strew_min(end - i, tile));
    listed += chunks->executor.kernels->lists->list_trues(
        keys + listed, chunks->mask + at.values, chunks->nest.inner->values, run,
        chunks->origin + at.target, chunks->nest.inner->target, chunks->cells);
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
