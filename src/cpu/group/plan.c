#include "cpu/group/plan.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/offsets.h"
#include "cpu/index/check.h"

const strew_plan *strew_plan_of(const strew_job *job) {
  const strew_plan *plan = job->problem->term_count == 1 ? job->problem->terms[0].plan : NULL;
  bool fits = plan && job->shares_index && job->updates.rank <= 1 &&
              job->updates.count == plan->count && !job->sources_drop;
  return fits ? plan : NULL;
}

typedef struct listing {
  const strew_plan *plan;
  int64_t items, *keys;
} listing;

static void list_part(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  const listing *l = argument;
  const int64_t *offsets = l->plan->offsets;
  int64_t first = strew_part_start(l->plan->count, l->items, item);
  int64_t end = strew_part_start(l->plan->count, l->items, item + 1);
  int64_t key = strew_group_at(offsets, l->plan->size, first),
          tile[STREW_TILE + STREW_EXPANSION_SLACK];
  for (int64_t count; first < end; first += count) {
    count = strew_min(end - first, STREW_TILE);
    key = strew_expand_offsets(offsets, l->plan->size, key, first, count, tile);
    memcpy(l->keys + first, tile, (size_t)count * sizeof *tile);
  }
}

strew_status strew_list_plan(const strew_executor *executor, strew_term *term) {
  listing l = {term->plan, strew_item_count(executor, term->plan->count, sizeof(int64_t)),
               strew_allocate_list(executor, term->plan->count)};
  STREW_TRY(strew_scratch_status(executor->env));
  strew_execute(executor, l.items, list_part, &l);
  term->index = (const char *)l.keys;
  return STREW_OK;
}

/* The plan's lists follow its header in one block. */
static strew_status allocate(strew_plan *plan, int64_t words, int64_t **lists) {
  int64_t bytes = (int64_t)sizeof(strew_cpu_plan) + strew_mul_saturate(words, sizeof(int64_t));
  strew_cpu_plan *own = strew_host_allocate(&plan->allocator, (size_t)bytes);
  if (!own)
    return strew_fail(STREW_ERROR_MEMORY, "no memory for a plan of %" PRId64 " bytes", bytes);
  *own = (strew_cpu_plan){.bytes = bytes};
  plan->grouping = own;
  *lists = (int64_t *)(own + 1);
  return STREW_OK;
}

void strew_cpu_free_plan(strew_plan *plan) {
  strew_cpu_plan *own = plan->grouping;
  if (own) strew_host_release(&plan->allocator, own, (size_t)own->bytes);
}

static bool are_in_order(const int64_t *keys, int64_t count) {
  int64_t i = 1;
  while (i < count && keys[i - 1] <= keys[i]) i++;
  return i >= count;
}

static void find_offsets(const strew_plan *plan, int64_t *offsets) {
  for (int64_t key = 0, at = 0; key <= plan->size; key++) {
    while (at < plan->count && plan->keys[at] < key) at++;
    offsets[key] = at;
  }
}

strew_status strew_cpu_plan_index(const strew_env *env, const strew_term *term, strew_plan *plan) {
  int64_t count = plan->count;
  strew_executor executor = strew_executor_for(env, strew_mul_saturate(count, 32));
  STREW_TRY(allocate(plan, strew_mul_saturate(count, 2), &plan->keys));
  if (count == 0) return STREW_OK;
  plan->has_drops = strew_resolve_all(&executor, term, plan->keys) == STREW_SOME_DROPPED;
  if (plan->has_drops && term->bounds == STREW_BOUNDS_RAISE) return STREW_ERROR_INDEX;
  strew_cpu_plan *own = plan->grouping;
  int64_t *second_list = plan->keys + count;
  if (plan->size == 0) return STREW_OK;
  if (!plan->has_drops && plan->size < count && are_in_order(plan->keys, count)) {
    plan->offsets = second_list;
    find_offsets(plan, plan->offsets);
    return STREW_OK;
  }
  void *scratch = strew_scratch_allocate(env, strew_sort_bytes(count, executor.threads));
  STREW_TRY(strew_scratch_status(env));
  own->sorted = strew_sort(&executor, executor.threads, plan->keys, count, plan->size, scratch);
  own->sorted.entries =
      memcpy(second_list, own->sorted.entries, (size_t)own->sorted.count * sizeof(uint64_t));
  return STREW_OK;
}

static strew_status refuse_offset(uint64_t bits, bool is_signed, int64_t position) {
  bool negative = is_signed && (int64_t)bits < 0;
  return strew_fail(STREW_ERROR_VALUE,
                    "offsets must start at 0 and never decrease, but %s%" PRIu64
                    " stands at position %" PRId64,
                    negative ? "-" : "", negative ? 0 - bits : bits, position);
}

strew_status strew_cpu_plan_offsets(const strew_env *env, const strew_view *offsets,
                                    strew_plan *plan) {
  strew_executor executor = strew_executor_for(env, 0);
  int64_t *own;
  STREW_TRY(allocate(plan, offsets->count, &own));
  plan->offsets = own;
  for (int64_t i = 0, stride = offsets->strides[0]; i < offsets->count; i += STREW_TILE) {
    executor.kernels->keys->load(own + i, offsets->dtype, offsets->data + i * stride,
                                 (strew_offsets){stride, NULL},
                                 strew_min(offsets->count - i, STREW_TILE), 0);
  }
  for (int64_t i = 0; i <= plan->size; i++) {
    if (i == 0 ? own[i] != 0 : own[i] < own[i - 1]) {
      return refuse_offset((uint64_t)own[i], strew_is_signed(offsets->dtype), i);
    }
  }
  plan->count = own[plan->size];
  return STREW_OK;
}
