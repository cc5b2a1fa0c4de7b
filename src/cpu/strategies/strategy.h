/* A strategy decides which thread owns which cells, and in what order it meets their updates. Each
 * is one file in this folder, with the name that `explain` prints. */
#ifndef STREW_CPU_STRATEGIES_STRATEGY_H
#define STREW_CPU_STRATEGIES_STRATEGY_H

#include "cpu/exec/transaction.h"
#include "cpu/index/sample.h"

typedef struct strew_strategy {
  const char *name;
  /* Whether it gives the right bits for the job, within the limits on time and scratch memory. */
  bool (*can_run)(const strew_job *job);
  /* Allocates its scratch, and ends by calling strew_transact. */
  strew_status (*run)(const strew_job *job, const strew_sample *sample);
} strew_strategy;

extern const strew_strategy strew_direct, strew_flat, strew_columns, strew_paired, strew_owners,
    strew_private, strew_partition, strew_fold, strew_ranges, strew_masked, strew_read;

#endif
