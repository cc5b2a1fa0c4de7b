/* One element per index: scatter, gather, put_along_axis and take_along_axis. */
#include "api/entry.h"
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

static strew_status scatter(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis, false));
  STREW_TRY(strew_read_values(request, "src", given->values));
  STREW_TRY(crop_to_index(&request->values, &request->indexers[0].view));
  STREW_TRY(strew_set_reduction(request, "src", given->reduce));
  return strew_request_write(request, given->out);
}

strew_status strew_scatter(strew_context *context, const strew_tensor *out,
                           const strew_tensor *data, const strew_tensor *index,
                           const strew_tensor *src, int64_t axis, strew_reduce reduce,
                           const strew_options *options) {
  strew_arguments given = {context, out, data, index, src, axis, reduce, options};
  return strew_enter(scatter, &given);
}

static strew_status put_along_axis(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis, true));
  STREW_TRY(strew_read_values(request, "values", given->values));
  strew_drop_spare_axes(request);
  STREW_TRY(strew_set_reduction(request, "values", given->reduce));
  return strew_request_write(request, given->out);
}

strew_status strew_put_along_axis(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *data, const strew_tensor *indices,
                                  const strew_tensor *values, int64_t axis, strew_reduce reduce,
                                  const strew_options *options) {
  strew_arguments given = {context, out, data, indices, values, axis, reduce, options};
  return strew_enter(put_along_axis, &given);
}

static strew_status gather(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis, false));
  return strew_request_read(request, given->out);
}

strew_status strew_gather(strew_context *context, const strew_tensor *out, const strew_tensor *data,
                          const strew_tensor *index, int64_t axis, const strew_options *options) {
  strew_arguments given = {context, out, data, index, .axis = axis, .options = options};
  return strew_enter(gather, &given);
}

static strew_status take_along_axis(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis, true));
  return strew_request_read(request, given->out);
}

strew_status strew_take_along_axis(strew_context *context, const strew_tensor *out,
                                   const strew_tensor *data, const strew_tensor *indices,
                                   int64_t axis, const strew_options *options) {
  strew_arguments given = {context, out, data, indices, .axis = axis, .options = options};
  return strew_enter(take_along_axis, &given);
}
