/* What a caller may lend a context: an allocator and a parallel-for, both of which count. */
#ifndef SUPPORT_HOOKS_H
#define SUPPORT_HOOKS_H

#include "strew.h"
#include "support/choices.h"

typedef enum task_order {
  TASKS_ON_POOL, /* the context's own threads */
  TASKS_REVERSED,
  TASKS_SHUFFLED
} task_order;

typedef struct hooks {
  strew_context *context;
  int64_t threads;
  task_order order;
  choices shuffle;
  int64_t parallel_calls; /* unless the tasks run on the pool */

  int64_t allocations;
  int64_t failing_allocation; /* counted from 1; 0 for none */
  size_t live_bytes;
  size_t peak_bytes;
} hooks;

/* Creates a context that keeps the address of `caller`. Its scratch comes from malloc, in exact
 * sizes and full of junk. */
void hooks_open(hooks *caller, int64_t threads, task_order order);
void hooks_close(hooks *caller);

int cpu_strategy_count(void);

#endif
