/* The sizes at which the CPU back end changes its ways. */
#ifndef STREW_CPU_THRESHOLDS_H
#define STREW_CPU_THRESHOLDS_H

#include "core/probe.h"

enum { STREW_TILE = 512 }; /* This many keys are decoded at a time; a few such lists fit in L1. */

typedef struct strew_thresholds {
  /* These follow the machine's caches. */
  int64_t core_bytes;   /* A target of this size stays in a core's own cache. */
  int64_t shared_bytes; /* A target of this size stays in the shared cache. */
  int64_t block_bytes;  /* This is worth outgrowing that cache for, to read in longer bursts. */
  int64_t far_bytes;    /* In a larger target than this, scalars are worth prefetching. */
  int64_t bypass_bytes; /* An output of this size is not worth caching. */

  int64_t tile;
  int64_t thread_bytes; /* This much work pays for one more thread. */
  int64_t task_bytes;   /* This is the work in one item of a parallel loop. */
  int64_t sample_bytes; /* This much work pays for sampling one more key. */
  int64_t piece_bytes;  /* This is the narrowest piece of a row that is a thread's own. */
  int64_t run;          /* A run of this many equal keys is worth keeping in a register. */
  int64_t chunk;        /* This many updates are partitioned at a time. */
  int entry_bits;       /* A sorted key and its position share this many bits, if they fit. */
} strew_thresholds;

strew_thresholds strew_thresholds_for(const strew_probe *probe);

#endif
