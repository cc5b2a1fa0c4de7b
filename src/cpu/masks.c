#include "cpu/masks.h"

#include <string.h>

#include "core/view.h"

static void count_chunk(void *argument, int64_t chunk, int64_t worker) {
  (void)worker;
  strew_mask_chunks *m = argument;
  int64_t trues = 0, end = strew_part_start(m->nest.count, m->count, chunk + 1);
  for (int64_t i = strew_part_start(m->nest.count, m->count, chunk), run; i < end; i += run) {
    strew_place at;
    run = strew_min(strew_nest_seek(&m->nest, i, &strew_origin, &at), end - i);
    trues += m->crew.kernels->lists->count_trues(m->mask + at.values, m->nest.inner->values, run);
  }
  m->starts[chunk + 1] = trues;
}

static void cut(const strew_crew *crew, const strew_view *mask, const int64_t *steps, bool ordered,
                strew_mask_chunks *m) {
  m->crew = *crew;
  m->mask = mask->data;
  m->nest = strew_nest_over(m->loops, mask->rank, mask->shape, steps, mask->strides, ordered);
  m->count = strew_min(strew_crew_items(crew, mask->count, 4), STREW_MASK_CHUNKS);
  m->starts[0] = 0;
  if (ordered && m->count == 1) return; /* a listing needs no total */
  strew_crew_run(crew, m->count, count_chunk, m);
  for (int64_t chunk = 0; chunk < m->count; chunk++) m->starts[chunk + 1] += m->starts[chunk];
}

void strew_cut_mask(const strew_crew *crew, const strew_term *term, strew_mask_chunks *chunks) {
  chunks->cells = (strew_plane){term->operand->data, 0, 0};
  chunks->origin = term->mask.origin;
  cut(crew, term->operand, term->mask.steps, true, chunks);
}

strew_status strew_cpu_count_mask(const strew_env *site, const strew_view *mask, int64_t *count) {
  strew_view distinct = strew_view_distinct(mask);
  strew_crew crew = strew_crew_for(site, distinct.count);
  strew_mask_chunks chunks;
  cut(&crew, &distinct, distinct.strides, false, &chunks);
  *count = chunks.starts[chunks.count] * (mask->count / distinct.count);
  return STREW_OK;
}

void strew_list_chunk(const strew_mask_chunks *chunks, int64_t chunk, strew_keys_fn *take,
                      void *argument) {
  int64_t keys[2 * STREW_TILE + STREW_LIST_SLACK], held = 0, position = chunks->starts[chunk];
  int64_t tile = chunks->crew.limits->tile,
          end = strew_part_start(chunks->nest.count, chunks->count, chunk + 1);
  for (int64_t i = strew_part_start(chunks->nest.count, chunks->count, chunk), run; i < end;
       i += run) {
    strew_place at;
    run =
        strew_min(strew_nest_seek(&chunks->nest, i, &strew_origin, &at), strew_min(end - i, tile));
    held += chunks->crew.kernels->lists->list_trues(
        keys + held, chunks->mask + at.values, chunks->nest.inner->values, run,
        chunks->origin + at.table, chunks->nest.inner->target, chunks->cells);
    if (held >= tile || (held > 0 && i + run == end)) {
      take(argument, keys, held, position);
      position += held;
      held = 0;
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

strew_status strew_list_mask(const strew_crew *crew, strew_term *term) {
  listing l;
  l.keys =
      strew_scratch_allocate(crew->call, strew_mul_saturate(term->mask.count, sizeof(int64_t)));
  if (!l.keys) return crew->call->scratch->status;
  strew_cut_mask(crew, term, &l.chunks);
  strew_crew_run(crew, l.chunks.count, keep_chunk, &l);
  term->index = (const char *)l.keys;
  return STREW_OK;
}
