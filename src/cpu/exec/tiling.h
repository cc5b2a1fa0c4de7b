/* Cuts a nest into tiles of iterations, which kernels take one call each.
 *
 * A short inner loop would make short tiles. So the innermost loops that fit in a tile together
 * form a period, a tile holds as many periods as fit, and a list gives each iteration's offset. */
#ifndef STREW_CPU_EXEC_TILING_H
#define STREW_CPU_EXEC_TILING_H

#include "cpu/exec/executor.h"
#include "cpu/exec/nest.h"

typedef struct strew_tiling {
  strew_nest outer; /* These are the loops around the period. */
  int64_t period, length;
  strew_offsets values, index[STREW_MAX_TERMS];
} strew_tiling;

/* Some iterations of a tiling: numbers `phase` to `phase + count` of the tile that starts `at`. */
typedef struct strew_span {
  strew_place at;
  int64_t phase, count;
} strew_span;

/* The lists go in scratch memory, whose status tells of a failure. Unless `whole_periods`, an inner
 * loop that is long enough by itself is left without them. */
void strew_tile_nest(const strew_executor *executor, const strew_nest *nest, bool whole_periods,
                     strew_tiling *tiling);

/* Lists how far each iteration of a tile lies from the first in the target, in units. */
void strew_list_target_offsets(const strew_nest *nest, const strew_tiling *tiling, int64_t unit,
                               int64_t *list);

/* Finds the iterations from `first` to the end of their tile, or to `end`. Returns how many follow
 * `first` before a loop outside the tiles' own turns, which may be several tiles. */
int64_t strew_seek_span(const strew_tiling *tiling, const strew_place *base, int64_t first,
                        int64_t end, strew_span *span);

/* Makes the offsets start at entry `phase`, and returns what must be added to their base. */
static inline int64_t strew_skip_offsets(strew_offsets *offsets, int64_t phase) {
  if (!offsets->list) return phase * offsets->stride;
  offsets->list += phase;
  return 0;
}

#endif
