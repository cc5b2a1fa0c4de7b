/* Counts and lists the true elements of masks. */
#ifndef STREW_CPU_MASKS_H
#define STREW_CPU_MASKS_H

#include "cpu/crew.h"
#include "cpu/nest.h"

enum { STREW_MASK_CHUNKS = 256 };

/* A mask cut into chunks, so that threads can list their keys independently. */
typedef struct strew_mask_chunks {
  strew_crew crew;
  const char *mask;
  strew_nest nest; /* `table` steps through keys, `values` through the mask */
  int64_t origin, count;
  strew_plane cells; /* to prefetch by key; without any, a valid address and no stride */
  int64_t starts[STREW_MASK_CHUNKS + 1]; /* how many true elements come before each chunk */
  strew_loop loops[STREW_MAX_RANK];
} strew_mask_chunks;

void strew_cut_mask(const strew_crew *crew, const strew_term *term, strew_mask_chunks *chunks);

/* Takes keys, of which the first is number `position` in the whole list. */
typedef void strew_keys_fn(void *argument, const int64_t *keys, int64_t count, int64_t position);

/* Passes a chunk's keys to `take`, a tile at a time. */
void strew_list_chunk(const strew_mask_chunks *chunks, int64_t chunk, strew_keys_fn *take,
                      void *argument);

/* Makes a mask's term an ordinary one, with its keys in scratch memory. */
strew_status strew_list_mask(const strew_crew *crew, strew_term *term);

strew_status strew_cpu_count_mask(const strew_env *site, const strew_view *mask, int64_t *count);

#endif
