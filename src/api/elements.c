/* One element per index: scatter, gather, put_along_axis and take_along_axis. */
#include "api/run.h"
#include "core/error.h"
#include "core/numbers.h"
#include "core/view.h"

static strew_status misfit(const char *name, const strew_view *view, const char *complaint,
                           const char *other_name, const strew_view *other) {
  return strew_fail(STREW_ERROR_VALUE, "%s, of shape %s, %s %s, of shape %s", name,
                    strew_shape_text(view->rank, view->shape).chars, complaint, other_name,
                    strew_shape_text(other->rank, other->shape).chars);
}

static strew_status describe(strew_request *request, const strew_tensor *tensor, int64_t given_axis,
                             bool broadcast) {
  static const strew_window one_element = {.rank = 1, .shape = {1}, .axes = {STREW_NO_AXIS}};
  const char *name = broadcast ? "indices" : "index";
  if (request->data.rank == 0) strew_request_window(request, &one_element);
  const strew_view *target = request->target;
  strew_indexer *indexer = &request->indexers[request->indexer_count++];
  const strew_view *index = &indexer->view;
  STREW_TRY(strew_read_indexer(request, name, STREW_ROLE_INDEX, tensor, indexer));
  STREW_TRY(strew_read_axis(given_axis, target->rank, &indexer->axis));
  indexer->end = index->rank;
  if (strew_max(index->rank, 1) != target->rank) {
    return misfit(name, index, "must have the rank of", "the data", &request->data);
  }
  for (int d = 0; d < index->rank; d++) {
    int64_t length = index->shape[d], room = target->shape[d];
    if (d == indexer->axis || (broadcast && room == 1)) {
      STREW_TRY(strew_add_axis(request, length, STREW_NO_AXIS));
    } else if (broadcast ? length == room || length == 1 : length <= room) {
      STREW_TRY(strew_add_axis(request, broadcast ? room : length, d));
    } else {
      return misfit(
          name, index,
          broadcast ? "does not broadcast off the axis against" : "is larger off the axis than",
          "the data", target);
    }
  }
  return STREW_OK;
}

static strew_status crop_to_index(strew_view *src, const strew_view *index) {
  if (src->rank == 0) return STREW_OK;
  if (src->rank != strew_max(index->rank, 1)) {
    return misfit("src", src, "must be a scalar or have the rank of", "index", index);
  }
  for (int d = 0; d < src->rank; d++) {
    if (src->shape[d] < (index->rank ? index->shape[d] : 1)) {
      return misfit("src", src, "is smaller than", "index", index);
    }
  }
  src->rank = index->rank;
  for (int d = 0; d < src->rank; d++) src->shape[d] = index->shape[d];
  strew_view_settle(src);
  return STREW_OK;
}

static strew_status write_elements(strew_context *context, const strew_tensor *out,
                                   const strew_tensor *data, const strew_tensor *index,
                                   const strew_tensor *src, int64_t axis, strew_reduce reduce,
                                   const strew_options *options, bool broadcast) {
  const char *name = broadcast ? "values" : "src";
  strew_request request;
  strew_status status = strew_request_begin(&request, context, options, data);
  if (!status) status = describe(&request, index, axis, broadcast);
  if (!status) status = strew_read_values(&request, name, src);
  if (!status && broadcast) strew_drop_spare_axes(&request);
  if (!status && !broadcast) status = crop_to_index(&request.values, &request.indexers[0].view);
  if (!status) status = strew_set_reduction(&request, name, reduce);
  if (!status) status = strew_request_write(&request, out);
  return strew_call_end(&request.call, status);
}

static strew_status read_elements(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *data, const strew_tensor *index, int64_t axis,
                                  const strew_options *options, bool broadcast) {
  strew_request request;
  strew_status status = strew_request_begin(&request, context, options, data);
  if (!status) status = describe(&request, index, axis, broadcast);
  if (!status) status = strew_request_read(&request, out);
  return strew_call_end(&request.call, status);
}

strew_status strew_scatter(strew_context *context, const strew_tensor *out,
                           const strew_tensor *data, const strew_tensor *index,
                           const strew_tensor *src, int64_t axis, strew_reduce reduce,
                           const strew_options *options) {
  return write_elements(context, out, data, index, src, axis, reduce, options, false);
}

strew_status strew_put_along_axis(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *data, const strew_tensor *indices,
                                  const strew_tensor *values, int64_t axis, strew_reduce reduce,
                                  const strew_options *options) {
  return write_elements(context, out, data, indices, values, axis, reduce, options, true);
}

strew_status strew_gather(strew_context *context, const strew_tensor *out, const strew_tensor *data,
                          const strew_tensor *index, int64_t axis, const strew_options *options) {
  return read_elements(context, out, data, index, axis, options, false);
}

strew_status strew_take_along_axis(strew_context *context, const strew_tensor *out,
                                   const strew_tensor *data, const strew_tensor *indices,
                                   int64_t axis, const strew_options *options) {
  return read_elements(context, out, data, indices, axis, options, true);
}
