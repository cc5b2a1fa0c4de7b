/* A strategy decides which thread owns which cells, and in what order it meets their updates. */
#ifndef STREW_CPU_STRATEGY_H
#define STREW_CPU_STRATEGY_H

#include "cpu/job.h"

typedef struct strew_strategy {
  const char *name;
  /* Whether it gives the right bits for the job within the limits on time and scratch memory. */
  bool (*can_run)(const strew_job *job);
  strew_status (*run)(strew_job *job);
} strew_strategy;

extern const strew_strategy strew_direct, strew_buffered, strew_columns, strew_tiles,
    strew_short_lanes, strew_owners, strew_private, strew_partition, strew_fold, strew_masked,
    strew_read;

/* Picks the strategy. Masks that it cannot take as they are get listed first. */
strew_status strew_choose(strew_job *job, const strew_strategy **strategy);

#endif
