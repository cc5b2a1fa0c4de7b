/* The CPU back end. Its `site` is always the first member of a call. */
#include "cpu/backend.h"
#include "core/cache.h"
#include "core/error.h"
#include "cpu/copy.h"
#include "cpu/indices.h"
#include "cpu/masks.h"
#include "cpu/plan.h"
#include "cpu/refine.h"
#include "cpu/strategy.h"

static const strew_allocator *allocator_of(const strew_env *site) {
  return &site->context->options.allocator;
}

static strew_status allocate(const strew_env *site, size_t bytes, void **memory) {
  if (site->probe) site->probe->scratch_bytes += (int64_t)bytes;
  *memory = strew_host_allocate(allocator_of(site), bytes);
  if (*memory) return STREW_OK;
  return strew_fail(STREW_ERROR_MEMORY, "no memory for %zu bytes of scratch", bytes);
}

static void release(const strew_env *site, void *memory, size_t bytes) {
  strew_host_release(allocator_of(site), memory, bytes);
}

static strew_status copy(const strew_env *site, const strew_view *to, const strew_view *from) {
  strew_copy_view(site, to, from, true);
  return STREW_OK;
}

/* Roughly the bytes that a problem moves. */
static int64_t work_of(const strew_problem *problem) {
  int64_t item_bytes = strew_dtype_bytes(problem->dtype), elements = 1, keys = 1, others = 0;
  for (int l = 0; l < problem->loop_count; l++) {
    const strew_loop *loop = &problem->loops[l];
    elements *= loop->count;
    if (loop->ordered || strew_loop_moves_index(loop, problem->term_count)) keys *= loop->count;
  }
  if (problem->data) others = strew_mul_saturate(problem->out->count, item_bytes);
  if (problem->term_count > 0 && !problem->terms[0].index) {
    others += strew_mul_saturate(problem->terms[0].operand->count, 1);
  }
  return strew_mul_saturate(elements, item_bytes) + strew_mul_saturate(keys, sizeof(int64_t)) +
         others;
}

static strew_status run(const strew_env *site, const strew_problem *given) {
  strew_problem copy, *problem = &copy;
  strew_problem_copy(problem, given);
  strew_crew crew = strew_crew_for(site, work_of(problem));
  strew_refine(&crew, problem);
  strew_problem_report(problem, site->probe);
  strew_job job;
  strew_job_init(&job, &crew, problem);
  const strew_strategy *strategy;
  STREW_TRY(strew_choose(&job, &strategy));
  if (site->probe) site->probe->strategy = strategy->name;
  strew_status status = strategy->run(&job);
  return status == 7 ? STREW_OK : status;
}

const char *strew_cpu_isa_name(void) { return strew_kernels_for(0)->isa; }

const strew_backend strew_cpu_backend = {.version = STREW_VERSION,
                                         .allocate = allocate,
                                         .release = release,
                                         .copy = copy,
                                         .run = run,
                                         .find_bad_index = strew_cpu_find_bad_index,
                                         .count_mask = strew_cpu_count_mask,
                                         .index_end = strew_cpu_index_end,
                                         .plan_index = strew_cpu_plan_index,
                                         .plan_offsets = strew_cpu_plan_offsets,
                                         .free_plan = strew_cpu_free_plan,
                                         .release_memory = strew_cache_clear};
