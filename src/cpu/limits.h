/* The thresholds of the CPU back end that stand for sizes of the machine. */
#ifndef STREW_CPU_LIMITS_H
#define STREW_CPU_LIMITS_H

#include "core/probe.h"

enum { STREW_TILE = 512 }; /* keys decoded at a time; a few such lists fit in L1 */

typedef struct strew_limits {
  int64_t tile;
  int64_t thread_bytes; /* the work that pays for one more thread */
  int64_t item_bytes;   /* the work in one item of a parallel loop */
  int64_t near_bytes;   /* a target that stays in a core's own cache */
  int64_t shared_bytes; /* a target that stays in the shared cache */
  int64_t stream_bytes; /* an output that is not worth caching */
  int64_t piece_bytes;  /* the narrowest piece of a row that is a thread's own */
  int64_t crowd;        /* updates to a key that dwarf a pass over the keys */
  int64_t chunk;        /* updates partitioned at a time */
} strew_limits;

const strew_limits *strew_limits_for(const strew_probe *probe);

#endif
