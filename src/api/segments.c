#include "api/segments.h"

#include <inttypes.h>

#include "api/entry.h"
#include "api/execute.h"
#include "api/run.h"
#include "api/statistics.h"
#include "api/terms.h"
#include "core/error.h"
#include "core/view.h"

strew_status strew_check_line(const char *name, const strew_view *view, int64_t length,
                              const char *what) {
  if (view->rank == 1 && view->shape[0] == length) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "%s has shape %s, but must have shape (%" PRId64 ",): %s",
                    name, strew_shape_text(view->rank, view->shape).chars, length, what);
}

strew_status strew_describe_groups(strew_request *request, int axis, int64_t size,
                                   strew_dtype dtype) {
  strew_view *data = &request->data;
  strew_indexer *indexer = &request->indexers[request->indexer_count++];
  indexer->axis = axis;
  indexer->end = axis + 1;
  if (size < 0) return strew_fail(STREW_ERROR_VALUE, "size is negative: %" PRId64, size);
  strew_read_fill(request, dtype);
  data->data = (char *)request->fill;
  data->dtype = dtype;
  data->rank = request->values.rank;
  data->on_host = true;
  for (int d = 0; d < data->rank; d++) {
    data->shape[d] = d == axis ? size : request->values.shape[d];
    data->strides[d] = 0;
  }
  STREW_TRY(strew_check_shape("the result", data->rank, data->shape, data->dtype));
  strew_view_settle(data);
  request->include_self = false;
  STREW_TRY(strew_add_target_axes(request, 0, axis));
  STREW_TRY(strew_add_axis(request, indexer->view.count, STREW_NO_AXIS));
  return strew_add_target_axes(request, axis + 1, data->rank);
}

strew_status strew_describe_segments(strew_request *request, const strew_tensor *index,
                                     int64_t size, int64_t given_axis, strew_reduce reduce,
                                     strew_tallying *tallying) {
  strew_call *call = &request->call;
  strew_indexer *indexer = &request->indexers[0];
  int axis;
  STREW_TRY(strew_read_indexer(request, "index", STREW_ROLE_INDEX, index, indexer));
  STREW_TRY(strew_read_axis(given_axis, request->values.rank, &axis));
  STREW_TRY(strew_check_line("index", &indexer->view, request->values.shape[axis],
                             "one per slice of src"));
  if (size == STREW_DEFAULT_SIZE) {
    size = indexer->plan ? indexer->plan->size : 0;
    request->allow_negative = false;
    if (!indexer->plan && indexer->view.count > 0) {
      STREW_TRY(call->backend->index_end(&call->env, &indexer->view, &size));
    }
  }
  strew_dtype dtype;
  STREW_TRY(strew_set_statistic(request, reduce, tallying, &dtype));
  STREW_TRY(strew_describe_groups(request, axis, size, dtype));
  return strew_check_shape("the updates", request->rank, request->shape, dtype);
}

/* Back ends write positions only to packed, aligned memory; others go through scratch. */
static strew_status stage(strew_call *call, const strew_view *view, strew_view *staged) {
  *staged = *view;
  int64_t bytes = strew_dtype_bytes(view->dtype);
  if (strew_view_is_packed(view) && (uintptr_t)view->data % (uintptr_t)bytes == 0) return STREW_OK;
  strew_view_pack(staged);
  staged->data = strew_scratch_allocate(&call->env, staged->count * bytes);
  return strew_scratch_status(&call->env);
}

static strew_status unstage(strew_call *call, const strew_view *view, const strew_view *staged) {
  if (view->data == staged->data || view->count == 0 || strew_is_dry_run(&call->env))
    return STREW_OK;
  return call->backend->copy(&call->env, view, staged);
}

strew_status strew_reduce_and_locate(strew_request *request, const strew_tensor *out,
                                     const strew_tensor *positions) {
  strew_call *call = &request->call;
  strew_dtype dtype = request->data.dtype;
  if (!strew_is_extreme(request->reduction)) {
    return strew_fail(STREW_ERROR_VALUE, "only min and max have positions");
  }
  if (strew_is_complex(dtype)) {
    return strew_fail(STREW_ERROR_TYPE, "only real types have positions, not %s",
                      strew_dtype_name(dtype));
  }
  strew_view result = request->data, places = request->data, staged_result, staged_places;
  places.dtype = STREW_INT64;
  STREW_TRY(strew_check_shape("positions", places.rank, places.shape, places.dtype));
  STREW_TRY(strew_read_output(call, "out", out, &result));
  STREW_TRY(strew_read_output(call, "positions", positions, &places));
  if (strew_views_overlap(&result, &places)) {
    return strew_fail(STREW_ERROR_VALUE, "out overlaps positions");
  }
  STREW_TRY(stage(call, &result, &staged_result));
  STREW_TRY(stage(call, &places, &staged_places));
  if (staged_result.data != result.data || staged_places.data != places.data ||
      !out != !positions) {
    STREW_TRY(strew_defer_check(request));
    if (!out) STREW_TRY(strew_clear_if_deferring(call, &result));
    if (!positions) STREW_TRY(strew_clear_if_deferring(call, &places));
  }
  request->positions = &staged_places;
  strew_status status = strew_request_write_to(request, &staged_result, !out && !positions);
  request->positions = NULL;
  STREW_TRY(status);
  STREW_TRY(unstage(call, &result, &staged_result));
  return unstage(call, &places, &staged_places);
}

typedef struct segment_arguments {
  strew_context *context;
  const strew_tensor *out, *positions, *src, *index;
  int64_t size, axis;
  strew_reduce reduce;
  bool locates;
  const strew_options *options;
} segment_arguments;

static strew_status segment_reduce(strew_request *request, const void *arguments) {
  const segment_arguments *given = arguments;
  STREW_TRY(
      strew_request_begin_with_values(request, given->context, given->options, "src", given->src));
  strew_tallying tallying;
  STREW_TRY(strew_describe_segments(request, given->index, given->size, given->axis, given->reduce,
                                    &tallying));
  return given->locates ? strew_reduce_and_locate(request, given->out, given->positions)
                        : strew_request_write(request, given->out);
}

strew_status strew_segment_reduce(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *src, const strew_tensor *index, int64_t size,
                                  int64_t axis, strew_reduce reduce, const strew_options *options) {
  segment_arguments given = {context, out, NULL, src, index, size, axis, reduce, false, options};
  return strew_enter(segment_reduce, &given);
}

strew_status strew_segment_reduce_arg(strew_context *context, const strew_tensor *out,
                                      const strew_tensor *positions, const strew_tensor *src,
                                      const strew_tensor *index, int64_t size, int64_t axis,
                                      strew_reduce reduce, const strew_options *options) {
  segment_arguments given = {context, out,  positions, src,  index,
                             size,    axis, reduce,    true, options};
  return strew_enter(segment_reduce, &given);
}
