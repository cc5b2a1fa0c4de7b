#include "core/context.h"

#include "arch/float_mode.h"
#include "core/cache.h"
#include "core/numbers.h"

strew_context strew_default_context;

int64_t strew_context_threads(const strew_context *context) {
  int64_t threads = atomic_load_explicit(&context->threads, memory_order_relaxed);
  return threads ? threads : strew_default_threads();
}

/* Some items that follow each other. Its counter has a cache line to itself. */
typedef struct share {
  _Alignas(64) atomic_llong next;
  int64_t end;
} share;

enum { MOST_SHARES = 16 };

typedef struct item_queue {
  strew_item_fn *run;
  void *argument;
  int64_t share_count;
  share *shares;
} item_queue;

static void drain(void *argument, int64_t worker) {
  const item_queue *queue = argument;
  strew_float_mode mode = strew_float_mode_enter();
  for (int64_t i = 0; i < queue->share_count; i++) {
    share *from = &queue->shares[(worker + i) % queue->share_count];
    for (;;) {
      int64_t item = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
      if (item >= from->end) break;
      queue->run(queue->argument, item, worker);
    }
  }
  strew_float_mode_leave(mode);
}

void strew_parallel(strew_context *context, int64_t workers, int64_t items, strew_item_fn *run,
                    void *argument) {
  if (workers > items) workers = items;
  if (workers <= 1) {
    for (int64_t item = 0; item < items; item++) run(argument, item, 0);
    return;
  }
  share shares[MOST_SHARES];
  item_queue queue = {run, argument, strew_min(workers, MOST_SHARES), shares};
  for (int64_t i = 0; i < queue.share_count; i++) {
    atomic_init(&shares[i].next, strew_part_start(items, queue.share_count, i));
    shares[i].end = strew_part_start(items, queue.share_count, i + 1);
  }
  if (context->options.parallel_for) {
    context->options.parallel_for(context->options.parallel_for_user, workers, drain, &queue);
  } else {
    strew_pool_run(&context->pool, workers, drain, &queue);
  }
}

void *strew_host_allocate(const strew_allocator *allocator, size_t bytes) {
  return allocator->allocate ? allocator->allocate(allocator->user, bytes)
                             : strew_cache_allocate(bytes);
}

void strew_host_release(const strew_allocator *allocator, void *memory, size_t bytes) {
  if (!memory) return;
  if (allocator->release) {
    allocator->release(allocator->user, memory, bytes);
  } else {
    strew_cache_release(memory);
  }
}
