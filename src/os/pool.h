/* The default parallel-for: threads that start on first need, spin briefly, then sleep. */
#ifndef STREW_OS_POOL_H
#define STREW_OS_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "strew.h"

/* All zeros is a pool that has not started. */
typedef struct strew_pool {
  atomic_uint busy_in; /* This is the process generation in which a caller holds it, or 0. */
  unsigned started_in; /* The members below were set up in this generation. */
  strew_task_fn task;
  void *argument;
  atomic_llong unclaimed, unfinished;
  atomic_llong lost;        /* The workers were off their CPUs this many nanoseconds in this job. */
  atomic_llong rests_until; /* Until this time, calls do better without them. */
  atomic_int sleepers, callers_cpu;
  atomic_bool stopping;
  pthread_mutex_t lock;
  pthread_cond_t wake;
  int worker_count;
  pthread_t *workers;
} strew_pool;

/* Uses up to `count` threads, the caller's included. The caller runs every task itself if another
 * holds the pool, or if no thread can start. */
void strew_pool_run(strew_pool *pool, int64_t count, strew_task_fn task, void *argument);

/* Whether busy CPUs have lately made a call wait for a thread for longer than it worked itself. */
bool strew_pool_is_resting(const strew_pool *pool);

void strew_pool_stop(strew_pool *pool);

#endif
