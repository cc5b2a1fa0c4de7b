/* What one call on the CPU has to work with: kernels, thresholds, threads and scratch memory. */
#ifndef STREW_CPU_EXEC_EXECUTOR_H
#define STREW_CPU_EXEC_EXECUTOR_H

#include "core/context.h"
#include "core/numbers.h"
#include "core/scratch.h"
#include "cpu/kernels/kernels.h"
#include "cpu/thresholds.h"

typedef struct strew_executor {
  const strew_env *env;
  const strew_kernels *kernels;
  strew_thresholds thresholds;
  int64_t threads;
} strew_executor;

/* Takes as many threads as moving `work_bytes` pays for. */
strew_executor strew_executor_for(const strew_env *env, int64_t work_bytes);

/* Runs items on up to `threads` threads. Their nontemporal stores are visible once it returns. */
void strew_execute_on(const strew_executor *executor, int64_t threads, int64_t items,
                      strew_item_fn *run, void *argument);

static inline void strew_execute(const strew_executor *executor, int64_t items, strew_item_fn *run,
                                 void *argument) {
  strew_execute_on(executor, executor->threads, items, run, argument);
}

/* How many items to make of `count` units of `unit_bytes` of work each. */
int64_t strew_item_count(const strew_executor *executor, int64_t count, int64_t unit_bytes);

/* A processor prefetches the lines near those in use, as far as the end of their page. With less
 * than this between two threads' buffers, each would keep taking the other's lines away. */
enum { STREW_BUFFER_GAP = 4096 };

/* Equal pieces of scratch that share no page. */
typedef struct strew_buffers {
  char *first;
  int64_t stride;
} strew_buffers;

strew_buffers strew_allocate_buffers(const strew_executor *executor, int64_t count, int64_t bytes);

/* It is NULL for buffers that were never allocated. */
static inline void *strew_buffer_at(strew_buffers buffers, int64_t i) {
  return buffers.first ? buffers.first + i * buffers.stride : NULL;
}

static inline int64_t *strew_allocate_list(const strew_executor *executor, int64_t count) {
  return strew_scratch_allocate(executor->env,
                                strew_mul_saturate(count + STREW_LIST_SLACK, sizeof(int64_t)));
}

#endif
