/* The threads and allocators that calls use. */
#ifndef STREW_CORE_CONTEXT_H
#define STREW_CORE_CONTEXT_H

#include "os/cpus.h"
#include "os/pool.h"

struct strew_context {
  atomic_llong threads; /* 0 means the default. */
  strew_context_options options;
  strew_pool pool;
};

extern strew_context strew_default_context;

int64_t strew_context_threads(const strew_context *context);

/* Does one item of work. No two calls with the same `worker` run at once, so that number can
 * choose a thread's own scratch. */
typedef void strew_item_fn(void *argument, int64_t item, int64_t worker);

/* Hands out items to `workers` tasks, each in the default float mode. A task starts on a share of
 * its own and then helps with the others. So neighbouring items, which may write to one cache line,
 * seldom run at once, and a thread finds its part of the last call's result in its own cache. */
void strew_parallel(strew_context *context, int64_t workers, int64_t items, strew_item_fn *run,
                    void *argument);

/* Through the allocator, or the cache if it has no functions. */
void *strew_host_allocate(const strew_allocator *allocator, size_t bytes);
void strew_host_release(const strew_allocator *allocator, void *memory, size_t bytes);

#endif
