/* Counts and lists the true elements of masks. */
#ifndef STREW_CPU_INDEX_MASKS_H
#define STREW_CPU_INDEX_MASKS_H

#include "cpu/exec/executor.h"
#include "cpu/exec/nest.h"

enum { STREW_MASK_CHUNKS = 256 };

/* A mask cut into chunks, so that threads can list their keys independently. */
typedef struct strew_mask_chunks {
  strew_executor executor;
  const char *mask;
  strew_nest nest; /* Its `target` steps through keys, and its `values` are the mask. */
  int64_t origin, count;
  strew_plane cells; /* These are prefetched by key. Without any, the stride is 0. */
  int64_t starts[STREW_MASK_CHUNKS + 1]; /* This many true elements come before each chunk. */
  strew_loop loops[STREW_MAX_RANK];
} strew_mask_chunks;

void strew_cut_mask(const strew_executor *executor, const strew_term *term,
                    strew_mask_chunks *chunks);

/* Takes keys, of which the first is number `position` in the whole list. */
typedef void strew_keys_fn(void *argument, const int64_t *keys, int64_t count, int64_t position);

/* Passes a chunk's keys to `take`, a tile at a time. */
void strew_list_chunk(const strew_mask_chunks *chunks, int64_t chunk, strew_keys_fn *take,
                      void *argument);

/* Makes a mask's term an ordinary one, with its keys in scratch memory. */
strew_status strew_list_mask(const strew_executor *executor, strew_term *term);

strew_status strew_cpu_count_mask(const strew_env *env, const strew_view *mask, int64_t *count);

#endif
