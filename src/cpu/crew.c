#include "cpu/crew.h"

strew_crew strew_crew_for(const strew_env *call, int64_t work_bytes) {
  strew_probe *probe = call->probe;
  strew_crew crew = {call, strew_kernels_for(probe ? probe->force_isa : 0), strew_limits_for(probe),
                     1};
  if (work_bytes >= 2 * crew.limits->thread_bytes) {
    crew.threads =
        strew_min(work_bytes / crew.limits->thread_bytes, strew_context_threads(call->context));
  }
  if (probe) probe->isa = crew.kernels->isa;
  return crew;
}

typedef struct fenced {
  strew_item_fn *run;
  void *argument;
} fenced;

static void run_fenced(void *argument, int64_t item, int64_t worker) {
  const fenced *f = argument;
  f->run(f->argument, item, worker);
  strew_stream_fence();
}

void strew_crew_run(const strew_crew *crew, int64_t items, strew_item_fn *run, void *argument) {
  fenced f = {run, argument};
  strew_parallel(crew->call->context, crew->threads, items, run_fenced, &f);
}

int64_t strew_crew_items(const strew_crew *crew, int64_t count, int64_t unit_bytes) {
  enum { FEWEST_PER_THREAD = 4, MOST_PER_THREAD = 32 }; /* enough to even out, few to hand out */
  if (crew->threads == 1) return 1;
  int64_t each = strew_mul_saturate(count, unit_bytes) / crew->limits->item_bytes / crew->threads;
  return strew_min(count, crew->threads * strew_clamp(each, FEWEST_PER_THREAD, MOST_PER_THREAD));
}

strew_shares strew_crew_shares(const strew_crew *crew, int64_t count, int64_t bytes) {
  int64_t stride = count > 1 ? strew_round_up(bytes, STREW_LINE_BYTES) + STREW_LINE_BYTES : bytes;
  return (strew_shares){strew_scratch_allocate(crew->call, strew_mul_saturate(count, stride)),
                        stride};
}
