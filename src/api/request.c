#include "api/request.h"

#include <string.h>

#include "core/error.h"
#include "core/view.h"

static strew_status begin(strew_request *request, strew_context *context,
                          const strew_options *options, const char *name, const strew_tensor *first,
                          strew_view *view) {
  request->window = NULL;
  request->target = &request->data;
  request->rank = 0;
  request->indexer_count = 0;
  request->source = NULL;
  request->weights = NULL;
  request->positions = NULL;
  request->tallying = NULL;
  STREW_TRY(strew_call_begin(&request->call, context, options, first));
  options = request->call.options;
  request->allow_negative = !options->forbid_negative;
  request->include_self = !options->exclude_self;
  request->any_order = options->order == STREW_ORDER_ANY;
  request->values_order = &request->call.private_options->values_order;
  return strew_read_operand(&request->call, name, STREW_ROLE_DATA, first, view);
}

void strew_read_fill(strew_request *request, strew_dtype dtype) {
  const void *fill = request->call.options->fill;
  memset(request->fill, 0, sizeof request->fill);
  if (fill) memcpy(request->fill, fill, (size_t)strew_dtype_bytes(dtype));
}

strew_status strew_request_begin(strew_request *request, strew_context *context,
                                 const strew_options *options, const strew_tensor *data) {
  STREW_TRY(begin(request, context, options, "data", data, &request->data));
  strew_read_fill(request, request->data.dtype);
  return STREW_OK;
}

strew_status strew_request_begin_with_values(strew_request *request, strew_context *context,
                                             const strew_options *options, const char *name,
                                             const strew_tensor *values) {
  return begin(request, context, options, name, values, &request->values);
}

void strew_apply_window(const strew_window *window, const strew_view *whole, strew_view *part) {
  part->data = whole->data;
  part->dtype = whole->dtype;
  part->on_host = whole->on_host;
  part->rank = window->rank;
  for (int d = 0; d < window->rank; d++) {
    part->shape[d] = window->shape[d];
    part->strides[d] =
        window->shape[d] > 1 ? whole->strides[window->axes[d]] * window->steps[d] : 0;
  }
  strew_view_settle(part);
  for (int d = 0; d < whole->rank && part->count > 0; d++) {
    part->data += window->starts[d] * whole->strides[d];
  }
}

void strew_request_window(strew_request *request, const strew_window *window) {
  request->window = window;
  request->target = &request->windowed;
  strew_apply_window(window, &request->data, &request->windowed);
}

strew_status strew_read_indexer(const strew_request *request, const char *name, strew_role role,
                                const strew_tensor *tensor, strew_indexer *indexer) {
  STREW_TRY(strew_read_operand(&request->call, name, role, tensor, &indexer->view));
  indexer->plan = tensor->dtype == STREW_PLAN ? tensor->data : NULL;
  indexer->component = -1;
  return STREW_OK;
}

strew_status strew_add_axis(strew_request *request, int64_t length, int axis) {
  if (request->rank == STREW_MAX_RANK) {
    return strew_fail(STREW_ERROR_VALUE, "the indexed elements have a rank above the limit of %d",
                      STREW_MAX_RANK);
  }
  request->shape[request->rank] = length;
  request->axes[request->rank++] = axis;
  return STREW_OK;
}

strew_status strew_add_target_axes(strew_request *request, int first, int end) {
  for (int d = first; d < end; d++)
    STREW_TRY(strew_add_axis(request, request->target->shape[d], d));
  return STREW_OK;
}

strew_status strew_add_index_axes(strew_request *request, int rank, const int64_t *shape) {
  for (int d = 0; d < rank; d++) STREW_TRY(strew_add_axis(request, shape[d], STREW_NO_AXIS));
  return STREW_OK;
}

strew_status strew_read_values(strew_request *request, const char *name,
                               const strew_tensor *tensor) {
  strew_view *values = &request->values;
  STREW_TRY(strew_read_operand(&request->call, name, STREW_ROLE_VALUES, tensor, values));
  if (values->dtype == request->data.dtype) return STREW_OK;
  bool may_differ = request->call.private_options->values_name != NULL;
  if (may_differ && strew_converts(values->dtype, request->data.dtype)) return STREW_OK;
  return strew_fail(STREW_ERROR_TYPE, "%s has type %s, but the data has type %s", name,
                    strew_dtype_name(values->dtype), strew_dtype_name(request->data.dtype));
}

void strew_drop_spare_axes(strew_request *request) {
  strew_view *values = &request->values;
  int spare = 0;
  while (values->rank - spare > request->rank && values->shape[spare] == 1) spare++;
  values->rank -= spare;
  memmove(values->shape, values->shape + spare, sizeof(int64_t) * (size_t)values->rank);
  memmove(values->strides, values->strides + spare, sizeof(int64_t) * (size_t)values->rank);
}

strew_status strew_read_reduction(strew_request *request, strew_reduce reduce, strew_dtype dtype) {
  const strew_reduction *reduction = request->reduction = strew_reduction_of(reduce);
  if (!reduction) return strew_fail(STREW_ERROR_VALUE, "unknown reduction %d", (int)reduce);
  if (strew_has_kind(dtype, reduction->kinds)) return STREW_OK;
  if (strew_is_opaque(dtype)) {
    return strew_fail(STREW_ERROR_TYPE, "elements of type %s can be assigned, but not reduced",
                      strew_dtype_name(dtype));
  }
  return strew_fail(STREW_ERROR_TYPE, "%s does not take elements of type %s", reduction->names[0],
                    strew_dtype_name(dtype));
}

strew_status strew_refuse_statistics(const strew_options *options, strew_reduce reduce) {
  const strew_reduction *reduction = strew_reduction_of(reduce);
  if (reduction && reduction->is_statistic) {
    return strew_fail(STREW_ERROR_VALUE, "only segment_reduce takes the reduction '%s'",
                      reduction->names[0]);
  }
  if (!options->skip_nan && !options->dtype && !options->ddof) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "only segment_reduce takes skip_nan, dtype and ddof");
}

strew_status strew_set_reduction(strew_request *request, const char *name, strew_reduce reduce) {
  const strew_view *values = &request->values;
  STREW_TRY(strew_refuse_statistics(request->call.options, reduce));
  STREW_TRY(strew_read_reduction(request, reduce, request->data.dtype));
  STREW_TRY(strew_check_shape("the updates", request->rank, request->shape, request->data.dtype));
  int lacking = request->rank - values->rank;
  bool fits = lacking >= 0;
  for (int d = request->source ? 1 : 0; fits && d < values->rank; d++) {
    fits = values->shape[d] == 1 || values->shape[d] == request->shape[lacking + d];
  }
  if (fits) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "%s has shape %s, which does not broadcast to %s", name,
                    strew_shape_text(values->rank, values->shape).chars,
                    strew_shape_text(request->rank, request->shape).chars);
}
