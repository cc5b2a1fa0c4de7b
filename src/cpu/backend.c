/* The CPU back end. `run` is the way from a problem to a strategy. */
#include "cpu/backend.h"

#include "core/cache.h"
#include "core/error.h"
#include "cpu/choose.h"
#include "cpu/edges.h"
#include "cpu/exec/copy.h"
#include "cpu/group/plan.h"
#include "cpu/index/check.h"
#include "cpu/index/masks.h"
#include "cpu/index/refine.h"
#include "cpu/isa.h"

static strew_status allocate(const strew_env *env, size_t bytes, void **memory) {
  if (env->probe) env->probe->scratch_bytes += (int64_t)bytes;
  *memory = strew_host_allocate(&env->context->options.allocator, bytes);
  if (*memory) return STREW_OK;
  return strew_fail(STREW_ERROR_MEMORY, "no memory for %zu bytes of scratch", bytes);
}

static void release(const strew_env *env, void *memory, size_t bytes) {
  strew_host_release(&env->context->options.allocator, memory, bytes);
}

static strew_status copy(const strew_env *env, const strew_view *to, const strew_view *from) {
  strew_copy_view(env, to, from);
  return STREW_OK;
}

/* Roughly the bytes that a problem moves. */
static int64_t work_of(const strew_problem *problem) {
  int64_t element_bytes = strew_dtype_bytes(problem->dtype), elements = 1, keys = 1, others = 0;
  for (int l = 0; l < problem->loop_count; l++) {
    const strew_loop *loop = &problem->loops[l];
    elements *= loop->count;
    if (loop->ordered || strew_loop_moves_index(loop, problem->term_count)) keys *= loop->count;
  }
  if (problem->data) others = strew_mul_saturate(problem->out->count, element_bytes);
  if (problem->term_count > 0 && problem->terms[0].operand->dtype == STREW_BOOL) {
    others += strew_mul_saturate(problem->terms[0].operand->count, 1);
  }
  return strew_mul_saturate(elements, element_bytes) + strew_mul_saturate(keys, sizeof(int64_t)) +
         others;
}

/* A mask, and a plan of offsets, only stand for a list of keys. This writes that list. */
static strew_status list_keys(const strew_executor *executor, strew_term *term) {
  if (term->index) return STREW_OK;
  return term->plan ? strew_list_plan(executor, term) : strew_list_mask(executor, term);
}

/* Strategies look up propagate's sources in any order, so they are resolved beforehand. */
static strew_status resolve_sources(strew_job *job) {
  const strew_executor *executor = &job->executor;
  strew_term term = *job->problem->source;
  STREW_TRY(list_keys(executor, &term));
  job->sources = (const int64_t *)term.index;
  if (strew_is_key_list(&term, term.index, (strew_offsets){term.operand->strides[0], NULL}) &&
      (term.in_range || strew_resolve_all(executor, &term, NULL) == STREW_ALL_IN_RANGE)) {
    return STREW_OK;
  }
  int64_t *sources = strew_allocate_list(executor, term.operand->count);
  STREW_TRY(strew_scratch_status(executor->env));
  job->sources = sources;
  job->sources_drop = strew_resolve_all(executor, &term, sources) == STREW_SOME_DROPPED;
  return job->sources_drop && term.bounds == STREW_BOUNDS_RAISE ? STREW_ERROR_INDEX : STREW_OK;
}

/* Rounds the results of the cells that have a position. The others hold the fill already. */
static void narrow_cells(const strew_job *job) {
  const strew_problem *problem = job->problem;
  uint16_t narrowed[STREW_TILE], *out = (uint16_t *)problem->out->data;
  for (int64_t first = 0; first < problem->out->count; first += STREW_TILE) {
    int64_t count = strew_min(STREW_TILE, problem->out->count - first);
    job->method.conversion->narrow((char *)narrowed, (char *)(job->wide_cells + first), count);
    for (int64_t i = 0; i < count; i++) {
      if (problem->positions[first + i] >= 0) out[first + i] = narrowed[i];
    }
  }
}

static strew_status run(const strew_env *env, const strew_problem *given) {
  strew_executor executor = strew_executor_for(env, work_of(given));
  strew_problem *problem = strew_scratch_allocate(env, strew_problem_bytes(given));
  if (!problem) return strew_scratch_status(env);
  strew_problem_copy(problem, given);
  strew_refine(&executor, problem);
  strew_problem_report(problem, env->probe);

  strew_transaction transaction = {0};
  strew_job job;
  strew_job_init(&job, &executor, problem, &transaction);
  STREW_TRY(strew_scratch_status(env));
  if (problem->source) STREW_TRY(resolve_sources(&job));
  if (problem->positions && problem->weights && job.method.conversion) {
    job.wide_cells = strew_scratch_allocate(env, problem->out->count * (int64_t)sizeof(float));
    STREW_TRY(strew_scratch_status(env));
  }

  strew_sample sample = {0};
  const strew_strategy *strategy = strew_choose_without_keys(&job);
  if (!strategy) {
    for (int t = 0; t < problem->term_count; t++)
      STREW_TRY(list_keys(&executor, &problem->terms[t]));
    STREW_TRY(strew_take_sample(&job, &sample));
    strategy = strew_choose(&job, &sample);
  }
  if (env->probe) env->probe->strategy = strategy->name;
  STREW_TRY(strategy->run(&job, &sample));
  if (job.wide_cells && !strew_is_dry_run(env)) narrow_cells(&job);
  return STREW_OK;
}

const char *strew_cpu_isa_name(void) { return strew_kernels_for(0)->isa; }

const strew_backend strew_cpu_backend = {.version = STREW_VERSION,
                                         .allocate = allocate,
                                         .release = release,
                                         .copy = copy,
                                         .run = run,
                                         .run_edges = strew_cpu_run_edges,
                                         .find_bad_index = strew_cpu_find_bad_index,
                                         .count_mask = strew_cpu_count_mask,
                                         .index_end = strew_cpu_index_end,
                                         .plan_index = strew_cpu_plan_index,
                                         .plan_offsets = strew_cpu_plan_offsets,
                                         .free_plan = strew_cpu_free_plan,
                                         .release_memory = strew_cache_clear};
