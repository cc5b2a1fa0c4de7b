#include "api/terms.h"

#include <inttypes.h>
#include <stdio.h>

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
                       .plan = indexer->plan};
  if (term->bounds == STREW_BOUNDS_DEFER) term->bounds = STREW_BOUNDS_RAISE;
  /* An empty axis has no end to clip to, and nothing to wrap into. */
  if (extent == 0 && term->bounds != STREW_BOUNDS_DROP) term->bounds = STREW_BOUNDS_RAISE;
  if (!indexer->plan) return;
  term->bounds = STREW_BOUNDS_DROP;
  term->allow_negative = false;
  term->in_range = !indexer->plan->has_drops;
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

static strew_text position_text(const strew_term *term, int64_t position, const int64_t *origin) {
  int64_t coordinates[STREW_MAX_RANK + 1] = {0};
  int rank = term->operand->rank;
  for (int d = rank - 1; d >= 0; d--) {
    coordinates[d] = position % term->operand->shape[d] + (origin ? origin[d] : 0);
    position /= term->operand->shape[d];
  }
  if (term->component >= 0) coordinates[rank++] = term->component;
  if (rank > 1) return strew_shape_text(rank, coordinates);
  strew_text text;
  (void)snprintf(text.chars, sizeof text.chars, "%" PRId64, coordinates[0]);
  return text;
}

strew_status strew_report_bad_index(const strew_term *term, int axis, strew_bad_index bad,
                                    const int64_t *origin) {
  bool negative = strew_is_signed(term->dtype) && (int64_t)bad.bits < 0;
  return strew_fail(
      STREW_ERROR_INDEX,
      "index %s%" PRIu64 " at position %s is out of range for axis %d of length %" PRId64 "%s",
      negative ? "-" : "", negative ? 0 - bad.bits : bad.bits,
      position_text(term, bad.position, origin).chars, axis, term->extent,
      negative && !term->allow_negative ? " (negative indices are not allowed here)" : "");
}

/* A bad value, and the index that holds it. */
typedef struct finding {
  strew_term term;
  int axis;
  strew_bad_index bad;
} finding;

static strew_status search(const strew_request *request, const strew_indexer *indexer,
                           int64_t extent, finding *found) {
  const strew_call *call = &request->call;
  found->bad.position = -1;
  if (indexer->view.dtype == STREW_BOOL || indexer->view.count == 0) return STREW_OK;
  strew_term *term = &found->term;
  strew_index_term(request, indexer, extent, 0, term);
  found->axis = indexer->axis;
  if (request->window) found->axis = (int)strew_max(request->window->axes[indexer->axis], 0);
  if (term->bounds != STREW_BOUNDS_RAISE) return STREW_OK;
  /* A device's call may have a plain integer on the host. */
  const strew_backend *backend = indexer->view.on_host ? &strew_cpu_backend : call->backend;
  return backend->find_bad_index(&call->env, term, &found->bad);
}

strew_status strew_check_index(const strew_request *request, const strew_indexer *indexer,
                               int64_t extent) {
  finding found;
  STREW_TRY(search(request, indexer, extent, &found));
  if (found.bad.position < 0) return STREW_OK;
  return strew_report_bad_index(&found.term, found.axis, found.bad, NULL);
}

strew_status strew_check_indices(const strew_request *request) {
  if (request->source) {
    STREW_TRY(strew_check_index(request, request->source, request->values.shape[0]));
  }
  finding first = {.bad.position = -1}, found;
  for (int t = 0; t < request->indexer_count; t++) {
    const strew_indexer *indexer = &request->indexers[t];
    STREW_TRY(search(request, indexer, request->target->shape[indexer->axis], &found));
    if (found.bad.position < 0) continue;
    if (first.bad.position < 0 || found.bad.position < first.bad.position) first = found;
    if (indexer->component < 0) break; /* Only the entries of ND tuples interleave. */
  }
  if (first.bad.position < 0) return STREW_OK;
  return strew_report_bad_index(&first.term, first.axis, first.bad, NULL);
}
