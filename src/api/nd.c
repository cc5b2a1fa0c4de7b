/* Tuples of coordinates: scatter_nd and gather_nd. */
#include <inttypes.h>
#include <string.h>

#include "api/entry.h"
#include "api/run.h"
#include "core/error.h"
#include "core/view.h"

static strew_status check_batches(const strew_view *data, const strew_view *indices,
                                  int64_t batch_dims) {
  if (batch_dims < 0 || batch_dims >= indices->rank || batch_dims > data->rank) {
    return strew_fail(STREW_ERROR_VALUE,
                      "batch_dims is %" PRId64 ", but the data has rank %d and indices rank %d",
                      batch_dims, data->rank, indices->rank);
  }
  if (memcmp(data->shape, indices->shape, sizeof(int64_t) * (size_t)batch_dims) == 0) {
    return STREW_OK;
  }
  return strew_fail(STREW_ERROR_VALUE,
                    "the batch axes of the data have shape %s, those of indices %s",
                    strew_shape_text((int)batch_dims, data->shape).chars,
                    strew_shape_text((int)batch_dims, indices->shape).chars);
}

static strew_status describe(strew_request *request, const strew_tensor *tensor,
                             int64_t batch_dims) {
  const strew_view *data = &request->data;
  strew_indexer all;
  strew_view *indices = &all.view;
  STREW_TRY(strew_read_indexer(request, "indices", STREW_ROLE_INDEX, tensor, &all));
  if (all.plan) return strew_fail(STREW_ERROR_TYPE, "indices cannot be a plan");
  if (indices->rank == 0) return strew_fail(STREW_ERROR_VALUE, "indices must have rank 1 or more");
  STREW_TRY(check_batches(data, indices, batch_dims));
  int batches = (int)batch_dims;
  indices->rank--;
  int64_t length = indices->shape[indices->rank], step = indices->strides[indices->rank];
  if (length > data->rank - batches) {
    return strew_fail(STREW_ERROR_VALUE,
                      "indices holds tuples of length %" PRId64
                      ", but the data has %d axes to index",
                      length, data->rank - batches);
  }
  strew_view_settle(indices);
  STREW_TRY(strew_add_target_axes(request, 0, batches));
  STREW_TRY(strew_add_index_axes(request, indices->rank - batches, indices->shape + batches));
  all.end = request->rank;
  for (all.component = 0; all.component < length; all.component++) {
    all.axis = batches + all.component;
    strew_indexer *one = &request->indexers[request->indexer_count++];
    *one = all;
    if (indices->count > 0) one->view.data += all.component * step;
  }
  return strew_add_target_axes(request, batches + (int)length, data->rank);
}

static strew_status check_updates(const strew_request *request, const strew_view *updates) {
  if (updates->rank == 0 ||
      (updates->rank == request->rank &&
       memcmp(updates->shape, request->shape, sizeof(int64_t) * (size_t)request->rank) == 0)) {
    return STREW_OK;
  }
  return strew_fail(STREW_ERROR_VALUE,
                    "updates has shape %s, but must be a scalar or have shape %s",
                    strew_shape_text(updates->rank, updates->shape).chars,
                    strew_shape_text(request->rank, request->shape).chars);
}

static strew_status write_nd(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, 0));
  STREW_TRY(strew_read_values(request, "updates", given->values));
  STREW_TRY(check_updates(request, &request->values));
  STREW_TRY(strew_set_reduction(request, "updates", given->reduce));
  return strew_request_write(request, given->out);
}

strew_status strew_scatter_nd(strew_context *context, const strew_tensor *out,
                              const strew_tensor *data, const strew_tensor *indices,
                              const strew_tensor *updates, strew_reduce reduce,
                              const strew_options *options) {
  strew_arguments given = {context, out, data, indices, updates, 0, reduce, options};
  return strew_enter(write_nd, &given);
}

static strew_status read_nd(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis));
  return strew_request_read(request, given->out);
}

strew_status strew_gather_nd(strew_context *context, const strew_tensor *out,
                             const strew_tensor *data, const strew_tensor *indices,
                             int64_t batch_dims, const strew_options *options) {
  strew_arguments given = {context, out, data, indices, .axis = batch_dims, .options = options};
  return strew_enter(read_nd, &given);
}
