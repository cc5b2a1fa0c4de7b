#include "api/terms.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/error.h"
#include "core/numbers.h"

strew_status strew_index_term(const strew_request *request, const strew_indexer *indexer,
                              int64_t extent, int64_t stride, strew_term *term) {
  *term = (strew_term){.index = indexer->view.data,
                       .dtype = indexer->view.dtype,
                       .extent = extent,
                       .stride = stride,
                       .bounds = request->call.options->bounds,
                       .allow_negative = request->allow_negative,
                       .operand = &indexer->view,
                       .component = indexer->component,
                       .plan = indexer->plan};
  /* An empty axis has no end to clip to, and nothing to wrap into. */
  if (extent == 0 && term->bounds != STREW_BOUNDS_DROP) term->bounds = STREW_BOUNDS_RAISE;
  if (!indexer->plan) return STREW_OK;
  term->bounds = STREW_BOUNDS_DROP;
  term->allow_negative = false;
  term->checked = !indexer->plan->has_drops;
  if (indexer->plan->size == extent) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE,
                    "the plan has size %" PRId64 ", but the axis has length %" PRId64,
                    indexer->plan->size, extent);
}

void strew_mask_term(const strew_indexer *indexer, const strew_view *table, int64_t *steps,
                     strew_term *term) {
  int first = indexer->axis, end = first + indexer->view.rank;
  *term = (strew_term){.dtype = STREW_INT64,
                       .extent = 1,
                       .bounds = STREW_BOUNDS_DROP,
                       .checked = true,
                       .operand = &indexer->view,
                       .component = -1,
                       .mask = {.steps = steps + first, .count = indexer->trues}};
  for (int d = first; d < end; d++) term->stride = strew_gcd(term->stride, table->strides[d]);
  for (int d = first; d < end; d++) {
    steps[d] = term->stride ? table->strides[d] / term->stride : 0;
    int64_t reach = steps[d] * (table->shape[d] - 1);
    term->extent += strew_abs(reach);
    term->mask.origin += strew_max(-reach, 0);
  }
}

static strew_text position_text(const strew_term *term, int64_t position) {
  int64_t coordinates[STREW_MAX_RANK + 1] = {0};
  int rank = term->operand->rank;
  for (int d = rank - 1; d >= 0; d--) {
    coordinates[d] = position % term->operand->shape[d];
    position /= term->operand->shape[d];
  }
  if (term->component >= 0) coordinates[rank++] = term->component;
  if (rank > 1) return strew_shape_text(rank, coordinates);
  strew_text text;
  (void)snprintf(text.chars, sizeof text.chars, "%" PRId64, coordinates[0]);
  return text;
}

static strew_status report(const strew_term *term, int axis, strew_bad_index bad) {
  bool negative = strew_is_signed(term->dtype) && (int64_t)bad.bits < 0;
  return strew_fail(
      STREW_ERROR_INDEX,
      "index %s%" PRIu64 " at position %s is out of range for axis %d of length %" PRId64 "%s",
      negative ? "-" : "", negative ? 0 - bad.bits : bad.bits,
      position_text(term, bad.position).chars, axis, term->extent,
      negative && !term->allow_negative ? " (negative indices are not allowed here)" : "");
}

strew_status strew_check_terms(strew_request *request, const strew_indexer *indexers,
                               const strew_term *terms, int count) {
  strew_call *call = &request->call;
  strew_bad_index first = {.position = -1};
  int culprit = -1;
  for (int t = 0; t < count; t++) {
    if (terms[t].bounds != STREW_BOUNDS_RAISE || terms[t].operand->count == 0) continue;
    strew_bad_index bad;
    STREW_TRY(call->backend->find_bad_index(&call->site, &terms[t], &bad));
    if (bad.position < 0 || (culprit >= 0 && bad.position >= first.position)) continue;
    first = bad;
    culprit = t;
    if (terms[t].component < 0) break; /* only the entries of ND tuples interleave */
  }
  if (culprit < 0) return STREW_OK;
  int axis = indexers[culprit].axis;
  if (request->window) axis = (int)strew_max(request->window->axes[axis], 0);
  return report(&terms[culprit], axis, first);
}
