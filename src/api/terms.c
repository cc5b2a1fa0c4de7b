#include "api/terms.h"

#include <inttypes.h>

#include "api/index_error.h"
#include "core/error.h"
#include "core/key_space.h"
#include "cpu/backend.h"

void strew_index_term(const strew_request *request, const strew_indexer *indexer, int64_t extent,
                      int64_t stride, strew_term *term) {
  *term = (strew_term){.index = indexer->view.data,
                       .dtype = indexer->view.dtype,
                       .extent = extent,
                       .stride = stride,
                       .bounds = request->call.options->bounds,
                       .allow_negative = request->allow_negative,
                       .operand = &indexer->view,
                       .component = indexer->component,
                       .axis = indexer->axis,
                       .plan = indexer->plan};
  if (request->window) term->axis = (int)strew_max(request->window->axes[indexer->axis], 0);
  if (term->bounds == STREW_BOUNDS_DEFER) {
    term->bounds = STREW_BOUNDS_RAISE;
    term->defers = !indexer->view.on_host && !indexer->plan;
  }
  /* An empty axis has no end to clip to, and nothing to wrap into. */
  if (extent == 0 && term->bounds != STREW_BOUNDS_DROP) term->bounds = STREW_BOUNDS_RAISE;
  if (!indexer->plan) return;
  term->bounds = STREW_BOUNDS_DROP;
  term->allow_negative = false;
  term->in_range = !indexer->plan->has_drops;
  if (indexer->plan->finding) term->deferred_plan = indexer->plan;
}

static strew_status check_plan(const strew_indexer *indexer, int64_t extent) {
  if (!indexer->plan || indexer->plan->size == extent) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE,
                    "the plan has size %" PRId64 ", but the axis has length %" PRId64,
                    indexer->plan->size, extent);
}

strew_status strew_check_plans(const strew_request *request) {
  if (request->source) STREW_TRY(check_plan(request->source, request->values.shape[0]));
  for (int t = 0; t < request->indexer_count; t++) {
    const strew_indexer *indexer = &request->indexers[t];
    STREW_TRY(check_plan(indexer, request->target->shape[indexer->axis]));
  }
  return STREW_OK;
}

void strew_mask_term(const strew_indexer *indexer, const strew_view *target, int64_t *steps,
                     strew_term *term) {
  int first = indexer->axis, end = first + indexer->view.rank;
  strew_key_space space = {.count = 1};
  for (int d = first; d < end; d++) space.unit = strew_gcd(space.unit, target->strides[d]);
  for (int d = first; d < end; d++) {
    steps[d] = strew_key_space_add(&space, target->shape[d], target->strides[d]);
  }
  *term = (strew_term){.dtype = STREW_INT64,
                       .extent = space.count,
                       .stride = space.unit,
                       .bounds = STREW_BOUNDS_DROP,
                       .in_range = true,
                       .operand = &indexer->view,
                       .component = -1,
                       .mask = {steps + first, space.origin, indexer->trues}};
}

strew_status strew_report_bad_index(const strew_term *term, int axis, strew_bad_index bad,
                                    const int64_t *origin) {
  strew_index_error error = {.bits = bad.bits,
                             .extent = term->extent,
                             .axis = axis,
                             .is_signed = strew_is_signed(term->dtype),
                             .allow_negative = term->allow_negative,
                             .rank = term->operand->rank};
  for (int d = error.rank - 1; d >= 0; d--) {
    error.coordinates[d] = bad.position % term->operand->shape[d] + (origin ? origin[d] : 0);
    bad.position /= term->operand->shape[d];
  }
  if (term->component >= 0) error.coordinates[error.rank++] = term->component;
  return strew_report_index_error(&error);
}

/* A bad value, and the index that holds it. */
typedef struct culprit {
  strew_term term;
  strew_bad_index bad;
} culprit;

static bool has_integers(const strew_indexer *indexer) {
  return indexer->view.dtype != STREW_BOOL && indexer->view.count > 0;
}

static strew_status search(const strew_request *request, const strew_indexer *indexer,
                           int64_t extent, culprit *found) {
  const strew_call *call = &request->call;
  found->bad.position = -1;
  if (!has_integers(indexer)) return STREW_OK;
  strew_term *term = &found->term;
  strew_index_term(request, indexer, extent, 0, term);
  if (term->bounds != STREW_BOUNDS_RAISE || term->defers) return STREW_OK;
  /* A device's call may have a plain integer on the host. */
  const strew_backend *backend = indexer->view.on_host ? &strew_cpu_backend : call->backend;
  return backend->find_bad_index(&call->env, term, &found->bad);
}

strew_status strew_check_index(const strew_request *request, const strew_indexer *indexer,
                               int64_t extent) {
  culprit found;
  STREW_TRY(search(request, indexer, extent, &found));
  if (found.bad.position < 0) return STREW_OK;
  return strew_report_bad_index(&found.term, found.term.axis, found.bad, NULL);
}

strew_status strew_check_indices(const strew_request *request) {
  if (request->source) {
    STREW_TRY(strew_check_index(request, request->source, request->values.shape[0]));
  }
  culprit first = {.bad.position = -1}, found;
  for (int t = 0; t < request->indexer_count; t++) {
    const strew_indexer *indexer = &request->indexers[t];
    STREW_TRY(search(request, indexer, request->target->shape[indexer->axis], &found));
    if (found.bad.position < 0) continue;
    if (first.bad.position < 0 || found.bad.position < first.bad.position) first = found;
    if (indexer->component < 0) break; /* Only the entries of ND tuples interleave. */
  }
  if (first.bad.position < 0) return STREW_OK;
  return strew_report_bad_index(&first.term, first.term.axis, first.bad, NULL);
}

static bool add_if_deferred(const strew_request *request, const strew_indexer *indexer,
                            int64_t extent, strew_term *term) {
  if (!has_integers(indexer)) return false;
  strew_index_term(request, indexer, extent, 0, term);
  return term->defers || term->deferred_plan;
}

strew_status strew_defer_check(strew_request *request) {
  strew_call *call = &request->call;
  if (!call->backend->defer_check || call->env.finding || strew_is_dry_run(&call->env)) {
    return STREW_OK;
  }
  strew_term terms[STREW_MAX_TERMS + 1];
  int count = 0;
  if (request->source) {
    count += add_if_deferred(request, request->source, request->values.shape[0], terms);
  }
  for (int t = 0; t < request->indexer_count; t++) {
    const strew_indexer *indexer = &request->indexers[t];
    count +=
        add_if_deferred(request, indexer, request->target->shape[indexer->axis], terms + count);
  }
  if (count == 0) return STREW_OK;
  void *finding = strew_scratch_allocate(&call->env, STREW_FINDING_BYTES);
  STREW_TRY(strew_scratch_status(&call->env));
  STREW_TRY(call->backend->defer_check(&call->env, terms, count, finding));
  call->env.finding = finding;
  return STREW_OK;
}
