/* One slice per index: scatter_slices and gather_slices. */
#include "api/run.h"
#include "core/error.h"

static strew_status describe(strew_request *request, const strew_tensor *index, int64_t axis) {
  strew_indexer *indexer = &request->indexers[request->indexer_count++];
  STREW_TRY(strew_read_indexer(request, "index", STREW_ROLE_INDEX, index, indexer));
  STREW_TRY(strew_read_axis(axis, request->data.rank, &indexer->axis));
  STREW_TRY(strew_add_target_axes(request, 0, indexer->axis));
  STREW_TRY(strew_add_index_axes(request, indexer->view.rank, indexer->view.shape));
  indexer->end = request->rank;
  return strew_add_target_axes(request, indexer->axis + 1, request->data.rank);
}

strew_status strew_scatter_slices(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *data, const strew_tensor *index,
                                  const strew_tensor *src, int64_t axis, strew_reduce reduce,
                                  const strew_options *options) {
  strew_request request;
  strew_status status = strew_request_begin(&request, context, options, data);
  if (!status) status = describe(&request, index, axis);
  if (!status) status = strew_read_values(&request, "src", src);
  if (!status) status = strew_set_reduction(&request, "src", reduce);
  if (!status) status = strew_request_write(&request, out);
  return strew_call_end(&request.call, status);
}

strew_status strew_gather_slices(strew_context *context, const strew_tensor *out,
                                 const strew_tensor *data, const strew_tensor *index, int64_t axis,
                                 const strew_options *options) {
  strew_request request;
  strew_status status = strew_request_begin(&request, context, options, data);
  if (!status) status = describe(&request, index, axis);
  if (!status) status = strew_request_read(&request, out);
  return strew_call_end(&request.call, status);
}
