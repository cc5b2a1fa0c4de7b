#include "cpu/plan.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "cpu/indices.h"

static strew_status allocate(strew_plan *plan) {
  int64_t bytes = (int64_t)sizeof(strew_cpu_plan) +
                  strew_times(plan->count, sizeof(int64_t) + sizeof(strew_pair));
  strew_cpu_plan *own = strew_host_allocate(&plan->allocator, (size_t)bytes);
  if (!own) {
    return strew_fail(STREW_ERROR_MEMORY, "no memory for a plan of %" PRId64 " indices",
                      plan->count);
  }
  *own = (strew_cpu_plan){.sorted = {(strew_pair *)(own + 1), 0}, .bytes = bytes};
  plan->grouping = own;
  plan->keys = (int64_t *)(own->sorted.pairs + plan->count);
  return STREW_OK;
}

void strew_cpu_free_plan(strew_plan *plan) {
  strew_cpu_plan *own = plan->grouping;
  if (own) strew_host_release(&plan->allocator, own, (size_t)own->bytes);
}

/* Groups the keys as a scatter of bytes would, with no bytes to scatter. */
static strew_status group(const strew_crew *crew, strew_plan *plan) {
  strew_view keys = {.dtype = STREW_INT64};
  strew_problem problem = {
      .dtype = STREW_UINT8, .include_self = true, .loop_count = 1, .term_count = 1};
  problem.table = (char *)plan->keys;
  problem.loops[0] =
      (strew_loop){.count = plan->count, .ordered = true, .index = {sizeof(int64_t)}};
  problem.terms[0] = (strew_term){.index = (const char *)plan->keys,
                                  .dtype = STREW_INT64,
                                  .extent = plan->size,
                                  .bounds = STREW_BOUNDS_DROP,
                                  .checked = !plan->has_drops,
                                  .operand = &keys};
  strew_job job;
  strew_job_init(&job, crew, &problem);
  void *sorter = strew_call_scratch(crew->call, strew_sort_bytes(&job, crew->threads));
  if (!sorter) return crew->call->scratch_status;
  strew_cpu_plan *own = plan->grouping;
  strew_sorted sorted = strew_sort_updates(&job, &strew_origin, NULL, crew->threads, sorter);
  memcpy(own + 1, sorted.pairs, (size_t)sorted.count * sizeof *sorted.pairs);
  own->sorted.count = sorted.count;
  return STREW_OK;
}

strew_status strew_cpu_plan_index(strew_site *site, const strew_term *term, strew_plan *plan) {
  strew_crew crew = strew_crew_for((strew_call *)site, strew_times(plan->count, 32));
  STREW_TRY(allocate(plan));
  if (plan->count == 0) return STREW_OK;
  plan->has_drops = strew_resolve_all(&crew, term, plan->keys) == STREW_SOME_DROPPED;
  if (plan->has_drops && term->bounds == STREW_BOUNDS_RAISE) return STREW_ERROR_INDEX;
  return plan->size > 0 ? group(&crew, plan) : STREW_OK;
}

static int64_t offset_at(const strew_crew *crew, const strew_view *offsets, int64_t i) {
  int64_t offset;
  crew->kernels->keys->load(&offset, offsets->dtype, offsets->data + i * offsets->strides[0], 0, 1,
                            0);
  return offset;
}

strew_status strew_cpu_plan_offsets(strew_site *site, const strew_view *offsets, strew_plan *plan) {
  strew_call *call = (strew_call *)site;
  strew_crew crew = strew_crew_for(call, 0);
  for (int64_t i = 0; i <= plan->size; i++) {
    int64_t offset = offset_at(&crew, offsets, i);
    if (i == 0 ? offset != 0 : offset < plan->count) {
      return strew_fail(STREW_ERROR_VALUE,
                        "offsets must start at 0 and never decrease, but %" PRId64
                        " stands at position %" PRId64,
                        offset, i);
    }
    plan->count = offset;
  }
  STREW_TRY(allocate(plan));
  for (int64_t key = 0, at = 0; key < plan->size; key++) {
    for (int64_t end = offset_at(&crew, offsets, key + 1); at < end; at++) plan->keys[at] = key;
  }
  crew = strew_crew_for(call, strew_times(plan->count, 32));
  return plan->count > 0 ? group(&crew, plan) : STREW_OK;
}
