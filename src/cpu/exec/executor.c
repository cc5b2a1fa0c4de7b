#include "cpu/exec/executor.h"

#include "arch/hints.h"
#include "cpu/isa.h"

strew_executor strew_executor_for(const strew_env *env, int64_t work_bytes) {
  strew_probe *probe = env->probe;
  strew_executor executor = {env, strew_kernels_for(probe ? probe->force_isa : 0),
                             strew_thresholds_for(probe), 1};
  /* A probe reports what an idle machine would do. */
  if (work_bytes >= 2 * executor.thresholds.thread_bytes &&
      (probe || !strew_pool_is_resting(&env->context->pool))) {
    executor.threads = strew_min(work_bytes / executor.thresholds.thread_bytes,
                                 strew_context_threads(env->context));
  }
  if (probe) probe->isa = executor.kernels->isa;
  return executor;
}

typedef struct fenced {
  strew_item_fn *run;
  void *argument;
} fenced;

static void run_fenced(void *argument, int64_t item, int64_t worker) {
  const fenced *f = argument;
  f->run(f->argument, item, worker);
  strew_nontemporal_fence();
}

void strew_execute_on(const strew_executor *executor, int64_t threads, int64_t items,
                      strew_item_fn *run, void *argument) {
  fenced f = {run, argument};
  if (items == 1) {
    run_fenced(&f, 0, 0);
    return;
  }
  strew_parallel(executor->env->context, threads, items, run_fenced, &f);
}

int64_t strew_item_count(const strew_executor *executor, int64_t count, int64_t unit_bytes) {
  /* That is enough to even out the threads, and few enough to hand out cheaply. */
  enum { FEWEST_PER_THREAD = 4, MOST_PER_THREAD = 32 };
  int64_t threads = executor->threads;
  if (threads == 1) return 1;
  int64_t each = strew_mul_saturate(count, unit_bytes) / executor->thresholds.task_bytes / threads;
  return strew_min(count, threads * strew_clamp(each, FEWEST_PER_THREAD, MOST_PER_THREAD));
}

strew_buffers strew_allocate_buffers(const strew_executor *executor, int64_t count, int64_t bytes) {
  int64_t stride = count > 1 ? strew_round_up(bytes, STREW_LINE_BYTES) + STREW_BUFFER_GAP : bytes;
  char *first = strew_scratch_allocate(executor->env, strew_mul_saturate(count, stride));
  return (strew_buffers){first, stride};
}
