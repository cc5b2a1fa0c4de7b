/* NumPy's subscripts: index_put and index_get. */
#include <inttypes.h>

#include "api/entry.h"
#include "api/run.h"
#include "core/error.h"
#include "core/numbers.h"

/* What the indices and masks of a subscript come to together. */
typedef struct subscript {
  int rank;
  int64_t reversed_shape[STREW_MAX_RANK];
  int next_axis;
  int first_axis; /* where the first of them stands; STREW_NO_AXIS if there is none */
  bool separated; /* a whole axis stands between two of them */
  bool is_indexed[STREW_MAX_RANK];
} subscript;

static strew_status broadcast(subscript *s, int rank, const int64_t *shape) {
  for (int back = 0; back < rank; back++) {
    int64_t length = shape[rank - 1 - back], *held = &s->reversed_shape[back];
    if (back >= s->rank || *held == 1) *held = length;
    if (length != 1 && length != *held) {
      return strew_fail(STREW_ERROR_INDEX,
                        "the indices do not broadcast together: one has shape %s where another has "
                        "length %" PRId64,
                        strew_shape_text(rank, shape).chars, *held);
    }
  }
  s->rank = (int)strew_max(s->rank, rank);
  return STREW_OK;
}

static strew_status claim_axes(subscript *s, const strew_view *target, int count, bool indexed) {
  if (count > target->rank - s->next_axis) {
    return strew_fail(STREW_ERROR_INDEX, "too many indices for data of rank %d", target->rank);
  }
  for (int i = 0; i < count; i++) s->is_indexed[s->next_axis++] = indexed;
  return STREW_OK;
}

static strew_status read_mask(strew_request *request, subscript *s, strew_indexer *indexer) {
  const strew_view *mask = &indexer->view;
  STREW_TRY(claim_axes(s, request->target, mask->rank, true));
  const int64_t *spanned = request->target->shape + indexer->axis;
  for (int d = 0; d < mask->rank; d++) {
    if (mask->shape[d] == spanned[d]) continue;
    return strew_fail(STREW_ERROR_INDEX, "a mask has shape %s, but the axes it spans have shape %s",
                      strew_shape_text(mask->rank, mask->shape).chars,
                      strew_shape_text(mask->rank, spanned).chars);
  }
  indexer->trues = 0;
  if (mask->rank == 0 && mask->on_host) {
    indexer->trues = *mask->data != 0;
  } else if (mask->count > 0) {
    STREW_TRY(request->call.backend->count_mask(&request->call.env, mask, &indexer->trues));
  }
  return broadcast(s, 1, &indexer->trues);
}

static strew_status read_entry(strew_request *request, subscript *s, const strew_tensor *tensor) {
  strew_indexer indexer = {.axis = s->next_axis};
  STREW_TRY(strew_read_indexer(request, "an index", STREW_ROLE_INDEX_OR_MASK, tensor, &indexer));
  if (indexer.view.dtype == STREW_BOOL) {
    STREW_TRY(read_mask(request, s, &indexer));
  } else {
    STREW_TRY(claim_axes(s, request->target, 1, true));
    STREW_TRY(broadcast(s, indexer.view.rank, indexer.view.shape));
  }
  if (s->first_axis == STREW_NO_AXIS) s->first_axis = indexer.axis;
  s->separated |= indexer.axis > s->first_axis && !s->is_indexed[indexer.axis - 1];
  /* A mask of rank 0 addresses no axis; it only takes part in the broadcast. */
  if (s->next_axis > indexer.axis) request->indexers[request->indexer_count++] = indexer;
  return STREW_OK;
}

static strew_status describe(strew_request *request, const strew_tensor *const *indices,
                             int64_t count) {
  if (count < 0 || (count > 0 && !indices)) {
    return strew_fail(STREW_ERROR_VALUE, "indices is null, or its count is negative");
  }
  subscript s = {.first_axis = STREW_NO_AXIS};
  for (int64_t i = 0; i < count; i++) {
    STREW_TRY(indices[i] ? read_entry(request, &s, indices[i])
                         : claim_axes(&s, request->target, 1, false));
  }
  bool lead = s.separated || request->call.options->index_axes_first;
  int before = lead || s.first_axis == STREW_NO_AXIS ? 0 : s.first_axis;
  STREW_TRY(strew_add_target_axes(request, 0, before));
  for (int back = s.rank - 1; back >= 0; back--) {
    STREW_TRY(strew_add_axis(request, s.reversed_shape[back], STREW_NO_AXIS));
  }
  for (int t = 0; t < request->indexer_count; t++) request->indexers[t].end = request->rank;
  for (int d = before; d < request->target->rank; d++) {
    if (!s.is_indexed[d]) STREW_TRY(strew_add_target_axes(request, d, d + 1));
  }
  return STREW_OK;
}

typedef struct subscript_arguments {
  strew_context *context;
  const strew_tensor *out, *data;
  const strew_window *window;
  const strew_tensor *const *indices;
  int64_t count;
  const strew_tensor *values;
  strew_reduce reduce;
  const strew_options *options;
} subscript_arguments;

static strew_status index_put(strew_request *request, const void *arguments) {
  const subscript_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  if (given->window) strew_request_window(request, given->window);
  STREW_TRY(describe(request, given->indices, given->count));
  STREW_TRY(strew_read_values(request, "values", given->values));
  strew_drop_spare_axes(request);
  STREW_TRY(strew_set_reduction(request, "values", given->reduce));
  return strew_request_write(request, given->out);
}

strew_status strew_index_put_window(strew_context *context, const strew_tensor *out,
                                    const strew_tensor *data, const strew_window *window,
                                    const strew_tensor *const *indices, int64_t count,
                                    const strew_tensor *values, strew_reduce reduce,
                                    const strew_options *options) {
  subscript_arguments given = {context, out, data, window, indices, count, values, reduce, options};
  return strew_enter(index_put, &given);
}

strew_status strew_index_put(strew_context *context, const strew_tensor *out,
                             const strew_tensor *data, const strew_tensor *const *indices,
                             int64_t count, const strew_tensor *values, strew_reduce reduce,
                             const strew_options *options) {
  return strew_index_put_window(context, out, data, NULL, indices, count, values, reduce, options);
}

static strew_status index_get(strew_request *request, const void *arguments) {
  const subscript_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  if (given->window) strew_request_window(request, given->window);
  STREW_TRY(describe(request, given->indices, given->count));
  return strew_request_read(request, given->out);
}

strew_status strew_index_get_window(strew_context *context, const strew_tensor *out,
                                    const strew_tensor *data, const strew_window *window,
                                    const strew_tensor *const *indices, int64_t count,
                                    const strew_options *options) {
  subscript_arguments given = {context, out, data, window, indices, count, .options = options};
  return strew_enter(index_get, &given);
}

strew_status strew_index_get(strew_context *context, const strew_tensor *out,
                             const strew_tensor *data, const strew_tensor *const *indices,
                             int64_t count, const strew_options *options) {
  return strew_index_get_window(context, out, data, NULL, indices, count, options);
}
