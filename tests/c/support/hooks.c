#include "support/hooks.h"

#include <stdlib.h>
#include <string.h>

#include "api/frontend.h"
#include "support/array.h"

static void *allocate(void *user, size_t bytes) {
  hooks *caller = user;
  if (++caller->allocations == caller->failing_allocation) return NULL;
  void *memory = malloc(bytes);
  if (memory == NULL) return NULL;
  caller->live_bytes += bytes;
  if (caller->live_bytes > caller->peak_bytes) caller->peak_bytes = caller->live_bytes;
  return memset(memory, 0xa5, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
  hooks *caller = user;
  caller->live_bytes -= bytes;
  free(memory);
}

static void run_tasks(void *user, int64_t count, strew_task_fn task, void *argument) {
  hooks *caller = user;
  caller->parallel_calls++;
  int64_t *waiting = must_allocate((size_t)count * sizeof *waiting);
  for (int64_t i = 0; i < count; i++) waiting[i] = i;
  for (int64_t left = count; left > 0; left--) {
    int64_t next = caller->order == TASKS_SHUFFLED ? choose(&caller->shuffle, left) : left - 1;
    task(argument, waiting[next]);
    waiting[next] = waiting[left - 1];
  }
  free(waiting);
}

void hooks_open(hooks *caller, int64_t threads, task_order order) {
  *caller = (hooks){.threads = threads, .order = order, .shuffle = choices_from_seed(0)};
  strew_context_options options = {.threads = threads,
                                   .parallel_for = order == TASKS_ON_POOL ? NULL : run_tasks,
                                   .parallel_for_user = caller,
                                   .allocator = {allocate, release, caller}};
  if (strew_context_create(&options, &caller->context) != STREW_OK) abort();
}

void hooks_close(hooks *caller) { strew_context_destroy(caller->context); }

int cpu_strategy_count(void) {
  int count = 0;
  while (strew_cpu_strategy_name(count) != NULL) count++;
  return count;
}
