#include "cpu/plan.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "cpu/indices.h"

static strew_status allocate(const strew_crew *crew, strew_plan *plan) {
  bool fits_entries = plan->count <= UINT32_MAX && plan->size <= UINT32_MAX;
  int64_t owners = crew->threads > 1 && fits_entries ? crew->threads : 0;
  int64_t list_words = owners ? 2 * (owners + 1) + plan->count + STREW_LIST_SLACK : 0;
  int64_t bytes = (int64_t)sizeof(strew_cpu_plan) + list_words * (int64_t)sizeof(int64_t) +
                  strew_mul_saturate(plan->count, sizeof(int64_t) + sizeof(strew_pair));
  strew_cpu_plan *own = strew_host_allocate(&plan->allocator, (size_t)bytes);
  if (!own) {
    return strew_fail(STREW_ERROR_MEMORY, "no memory for a plan of %" PRId64 " indices",
                      plan->count);
  }
  *own = (strew_cpu_plan){.sorted = {(strew_pair *)(own + 1), 0}, .owners = owners, .bytes = bytes};
  plan->grouping = own;
  plan->keys = (int64_t *)(own->sorted.pairs + plan->count);
  if (owners == 0) return STREW_OK;
  own->bounds = plan->keys + plan->count;
  own->starts = own->bounds + owners + 1;
  own->entries = (uint64_t *)(own->starts + owners + 1);
  return STREW_OK;
}

void strew_cpu_free_plan(strew_plan *plan) {
  strew_cpu_plan *own = plan->grouping;
  if (own) strew_host_release(&plan->allocator, own, (size_t)own->bytes);
}

typedef struct listing {
  const strew_crew *crew;
  const strew_plan *plan;
} listing;

static void list_owner(void *argument, int64_t owner, int64_t worker) {
  (void)worker;
  const listing *l = argument;
  const strew_cpu_plan *own = l->plan->grouping;
  uint64_t *entry = own->entries + own->starts[owner];
  int64_t kept[STREW_TILE + STREW_LIST_SLACK], places[STREW_TILE + STREW_LIST_SLACK];
  for (int64_t first = 0; first < l->plan->count; first += STREW_TILE) {
    int64_t count = l->crew->kernels->lists->select(
        kept, places, l->plan->keys + first, strew_min(l->plan->count - first, STREW_TILE),
        own->bounds[owner], own->bounds[owner + 1] - own->bounds[owner], 0);
    for (int64_t i = 0; i < count; i++) {
      *entry++ = (uint64_t)kept[i] | (uint64_t)(first + places[i]) << 32;
    }
  }
}

static void list_owners(const strew_crew *crew, const strew_plan *plan) {
  strew_cpu_plan *own = plan->grouping;
  for (int64_t i = 0; i <= own->owners; i++) {
    int64_t at = strew_part_start(own->sorted.count, own->owners, i);
    own->bounds[i] = i == 0 ? 0 : at < own->sorted.count ? own->sorted.pairs[at].key : plan->size;
    own->starts[i] = strew_first_pair(own->sorted, own->bounds[i]);
  }
  listing l = {crew, plan};
  strew_crew_run(crew, own->owners, list_owner, &l);
}

/* Groups the keys as a scatter of bytes would, with no bytes to scatter. */
static strew_status group(const strew_crew *crew, strew_plan *plan) {
  strew_view keys = {.dtype = STREW_INT64};
  strew_problem problem = {.dtype = STREW_UINT8,
                           .reduction = strew_reduction_of(STREW_ASSIGN),
                           .include_self = true,
                           .loop_count = 1,
                           .term_count = 1};
  problem.target = problem.values = (char *)plan->keys;
  problem.loops[0] =
      (strew_loop){.count = plan->count, .ordered = true, .index = {sizeof(int64_t)}};
  problem.terms[0] = (strew_term){.index = (const char *)plan->keys,
                                  .dtype = STREW_INT64,
                                  .extent = plan->size,
                                  .bounds = STREW_BOUNDS_DROP,
                                  .in_range = !plan->has_drops,
                                  .operand = &keys};
  strew_job job;
  strew_job_init(&job, crew, &problem);
  void *sorter = strew_scratch_allocate(crew->call, strew_sort_bytes(&job, crew->threads));
  if (!sorter) return crew->call->scratch->status;
  strew_cpu_plan *own = plan->grouping;
  strew_sorted sorted = strew_sort_updates(&job, &strew_origin, NULL, crew->threads, sorter);
  memcpy(own + 1, sorted.pairs, (size_t)sorted.count * sizeof *sorted.pairs);
  own->sorted.count = sorted.count;
  if (own->owners > 0) list_owners(crew, plan);
  return STREW_OK;
}

void strew_plan_feed(const strew_job *job, const strew_place *batch, int64_t owner,
                     strew_sink *sink) {
  enum { MOST_WITHIN_A_STREAM = 4 };
  const strew_cpu_plan *own = strew_plan_of(job);
  sink->updates.scattered = own->owners > MOST_WITHIN_A_STREAM && job->width > 1;
  int64_t keys[STREW_TILE + STREW_LIST_SLACK], positions[STREW_TILE + STREW_LIST_SLACK];
  for (int64_t i = own->starts[owner], count; i < own->starts[owner + 1]; i += count) {
    count = strew_min(own->starts[owner + 1] - i, job->crew.limits->tile);
    job->crew.kernels->warm((const char *)(own->entries + i),
                            count * (int64_t)sizeof *own->entries);
    job->crew.kernels->bins->unpack(keys, (char *)positions, (const char *)(own->entries + i),
                                    count, 0, 0);
    strew_sink_push(job, sink, keys, positions, count, job->problem->values + batch->values,
                    job->updates.inner->values);
  }
}

strew_status strew_cpu_plan_index(const strew_env *site, const strew_term *term, strew_plan *plan) {
  strew_crew crew = strew_crew_for(site, strew_mul_saturate(plan->count, 32));
  STREW_TRY(allocate(&crew, plan));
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

strew_status strew_cpu_plan_offsets(const strew_env *site, const strew_view *offsets,
                                    strew_plan *plan) {
  const strew_env *call = site;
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
  crew = strew_crew_for(call, strew_mul_saturate(plan->count, 32));
  STREW_TRY(allocate(&crew, plan));
  for (int64_t key = 0, at = 0; key < plan->size; key++) {
    for (int64_t end = offset_at(&crew, offsets, key + 1); at < end; at++) plan->keys[at] = key;
  }
  return plan->count > 0 ? group(&crew, plan) : STREW_OK;
}
