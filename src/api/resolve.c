/* Applies the bounds rule to an index, for front ends that need its positions themselves. */
#include "api/convert.h"
#include "api/copies.h"
#include "api/entry.h"
#include "api/terms.h"
#include "core/error.h"
#include "core/index_rule.h"
#include "core/view.h"

typedef struct resolve_arguments {
  const strew_tensor *index;
  const int64_t *origin;
  strew_indexed_axis axis;
  const strew_options *options;
} resolve_arguments;

static strew_status resolve(strew_request *request, const void *arguments) {
  const resolve_arguments *given = arguments;
  STREW_TRY(strew_call_begin(&request->call, NULL, given->options, NULL));
  const strew_call *call = &request->call;
  strew_indexer *indexer = &request->indexers[0];
  const strew_view *index = &indexer->view;
  STREW_TRY(strew_read_indexer(request, "index", STREW_ROLE_INDEX, given->index, indexer));
  if (indexer->plan) return strew_fail(STREW_ERROR_TYPE, "index cannot be a plan");
  strew_view out = *index, packed = *index;
  out.dtype = STREW_INT64;
  STREW_TRY(strew_check_shape("the result", out.rank, out.shape, out.dtype));
  STREW_TRY(strew_read_output(call, "out", NULL, &out));
  if (!strew_view_is_packed(index)) {
    STREW_TRY(strew_allocate_view(call, index, index->dtype, &packed));
    STREW_TRY(strew_copy_swapping(call, &packed, index, &strew_native_order));
  }
  /* A uint64 that does not fit keeps its bits, and the rule needs nothing else. */
  strew_convert_elements(out.data, STREW_INT64, packed.data, packed.dtype, out.count);

  strew_term term;
  request->window = NULL;
  request->allow_negative = !call->options->forbid_negative;
  strew_index_term(request, indexer, given->axis.length, 0, &term);
  const strew_term rule = term; /* The loop's stores cannot change this copy. */
  bool is_signed = strew_is_signed(rule.dtype);
  int64_t *positions = (int64_t *)out.data;
  for (int64_t i = 0, count = out.count; i < count; i++) {
    uint64_t bits = (uint64_t)positions[i];
    positions[i] =
        strew_resolve_index(bits, is_signed, rule.extent, rule.bounds, rule.allow_negative);
    if (positions[i] < 0 && rule.bounds == STREW_BOUNDS_RAISE) {
      return strew_report_bad_index(&term, given->axis.number, (strew_bad_index){i, bits},
                                    given->origin);
    }
  }
  return STREW_OK;
}

strew_status strew_find_positions(const strew_tensor *index, const int64_t *origin,
                                  strew_indexed_axis axis, const strew_options *options) {
  resolve_arguments given = {index, origin, axis, options};
  return strew_enter(resolve, &given);
}
