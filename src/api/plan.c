/* Plans: an index that is checked and grouped once. */
#include <assert.h>
#include <inttypes.h>

#include "api/entry.h"
#include "api/terms.h"
#include "core/error.h"

typedef struct plan_arguments {
  strew_context *context;
  const strew_tensor *tensor;
  int64_t size;
  const strew_options *options;
  strew_plan **plan;
} plan_arguments;

static strew_status begin(strew_request *request, const char *name, const plan_arguments *given) {
  STREW_TRY(strew_call_begin(&request->call, given->context, given->options, given->tensor));
  request->window = NULL;
  request->allow_negative = !request->call.options->forbid_negative;
  if (!given->plan) return strew_fail(STREW_ERROR_VALUE, "plan must not be null");
  strew_indexer *indexer = &request->indexers[0];
  indexer->axis = 0;
  STREW_TRY(strew_read_indexer(request, name, STREW_ROLE_INDEX, given->tensor, indexer));
  if (indexer->plan) return strew_fail(STREW_ERROR_TYPE, "%s is a plan already", name);
  if (indexer->view.rank == 1) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "%s must have rank 1, not shape %s", name,
                    strew_shape_text(indexer->view.rank, indexer->view.shape).chars);
}

static strew_status create(const strew_call *call, int64_t count, int64_t size, strew_plan **plan) {
  const strew_context_options *options = &call->env.context->options;
  *plan = strew_host_allocate(&options->allocator, sizeof **plan);
  if (!*plan) return strew_fail(STREW_ERROR_MEMORY, "no memory for a plan");
  **plan = (strew_plan){.index = {*plan, STREW_PLAN, 1, &(*plan)->count, NULL, call->env.device},
                        .count = count,
                        .size = size,
                        .backend = call->backend,
                        .allocator = options->allocator,
                        .device_allocator = options->device_allocator};
  return STREW_OK;
}

/* The caller gets a plan only if it was built. */
static strew_status hand_over(strew_status status, strew_plan *made, strew_plan **plan) {
  if (status == STREW_OK) {
    assert(plan != NULL);
    *plan = made;
  } else {
    strew_plan_destroy(made);
  }
  return status;
}

static strew_status from_index(strew_request *request, const void *arguments) {
  const plan_arguments *given = arguments;
  strew_call *call = &request->call;
  int64_t size = given->size;
  strew_plan **made = given->plan;
  STREW_TRY(begin(request, "index", given));
  if (size < 0) return strew_fail(STREW_ERROR_VALUE, "size is negative: %" PRId64, size);
  strew_term term;
  strew_index_term(request, request->indexers, size, 0, &term);
  STREW_TRY(create(call, term.operand->count, size, made));
  strew_status status = call->backend->plan_index(&call->env, &term, *made);
  if (status == STREW_ERROR_INDEX) STREW_TRY(strew_check_index(request, request->indexers, size));
  return status;
}

strew_status strew_plan_create(strew_context *context, const strew_tensor *index, int64_t size,
                               const strew_options *options, strew_plan **plan) {
  strew_plan *made = NULL;
  plan_arguments given = {context, index, size, options, plan ? &made : NULL};
  strew_status status = strew_enter(from_index, &given);
  return hand_over(status, made, plan);
}

static strew_status from_offsets(strew_request *request, const void *arguments) {
  const plan_arguments *given = arguments;
  const strew_call *call = &request->call;
  const strew_view *offsets = &request->indexers[0].view;
  strew_plan **made = given->plan;
  STREW_TRY(begin(request, "offsets", given));
  if (offsets->count == 0) return strew_fail(STREW_ERROR_VALUE, "offsets must start with a 0");
  STREW_TRY(create(call, 0, offsets->count - 1, made));
  STREW_TRY(call->backend->plan_offsets(&call->env, offsets, *made));
  return strew_check_shape("the index that the offsets describe", 1, &(*made)->count, STREW_INT64);
}

strew_status strew_plan_from_offsets(strew_context *context, const strew_tensor *offsets,
                                     const strew_options *options, strew_plan **plan) {
  strew_plan *made = NULL;
  plan_arguments given = {context, offsets, 0, options, plan ? &made : NULL};
  strew_status status = strew_enter(from_offsets, &given);
  return hand_over(status, made, plan);
}

const strew_tensor *strew_plan_index(const strew_plan *plan) { return plan ? &plan->index : NULL; }

int64_t strew_plan_size(const strew_plan *plan) { return plan ? plan->size : 0; }

void strew_plan_destroy(strew_plan *plan) {
  if (!plan) return;
  plan->backend->free_plan(plan);
  strew_allocator allocator = plan->allocator;
  strew_host_release(&allocator, plan, sizeof *plan);
}

const int64_t *strew_plan_contents(const strew_plan *plan, bool *is_offsets) {
  *is_offsets = !plan->keys && plan->offsets;
  return *is_offsets ? plan->offsets : plan->keys;
}
