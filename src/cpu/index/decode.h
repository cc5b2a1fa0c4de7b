/* Makes the keys of a tile of updates from all of a job's indices. */
#ifndef STREW_CPU_INDEX_DECODE_H
#define STREW_CPU_INDEX_DECODE_H

#include "cpu/exec/job.h"
#include "cpu/index/resolve.h"

/* Returns the keys of a span, whose indices lie at these offsets. They are in `buffer` or in the
 * index. If some are STREW_DROPPED it sets *has_drops, and notes a bad index in the transaction. */
const int64_t *strew_decode(const strew_job *job, const strew_key_map *map,
                            const strew_offsets *offsets, const strew_span *span, int64_t *buffer,
                            bool *has_drops);

typedef struct strew_tile {
  strew_span span;
  const int64_t *keys;
  bool has_drops;
  int64_t buffer[STREW_TILE];
} strew_tile;

/* Decodes the next tile of a batch's updates, from number `first` and ending by `end`. */
void strew_read_tile(const strew_job *job, const strew_place *batch, int64_t first, int64_t end,
                     strew_tile *tile);

/* Bounds the keys of some updates of the first batch, and notes a bad index among them. */
strew_key_bounds strew_bound_keys(const strew_job *job, int64_t first, int64_t end);

/* The key of one update of the first batch, or STREW_DROPPED. This notes nothing. */
int64_t strew_peek_key(const strew_job *job, int64_t update);

#endif
