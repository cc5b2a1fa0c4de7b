/* The means of one call on the CPU: its kernels, thresholds and threads. */
#ifndef STREW_CPU_CREW_H
#define STREW_CPU_CREW_H

#include "core/context.h"
#include "core/numbers.h"
#include "core/scratch.h"
#include "cpu/isa.h"
#include "cpu/limits.h"

typedef struct strew_crew {
  const strew_env *call;
  const strew_kernels *kernels;
  const strew_limits *limits;
  int64_t threads;
} strew_crew;

/* Takes as many threads as moving `work_bytes` pays for. */
strew_crew strew_crew_for(const strew_env *call, int64_t work_bytes);

/* Runs items on up to the crew's threads. Streamed stores are visible once it returns. */
void strew_crew_run(const strew_crew *crew, int64_t items, strew_item_fn *run, void *argument);

/* How many items to make of `count` units of `unit_bytes` of work each. */
int64_t strew_crew_items(const strew_crew *crew, int64_t count, int64_t unit_bytes);

/* Scratch in equal shares that start on different cache lines. */
typedef struct strew_shares {
  char *first;
  int64_t stride;
} strew_shares;

strew_shares strew_crew_shares(const strew_crew *crew, int64_t count, int64_t bytes);

static inline void *strew_share_of(strew_shares shares, int64_t i) {
  return shares.first + i * shares.stride;
}

#endif
