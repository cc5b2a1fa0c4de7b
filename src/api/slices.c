/* One slice per index: scatter_slices and gather_slices. */
#include "api/entry.h"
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

static strew_status write_slices(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis));
  STREW_TRY(strew_read_values(request, "src", given->values));
  STREW_TRY(strew_set_reduction(request, "src", given->reduce));
  return strew_request_write(request, given->out);
}

strew_status strew_scatter_slices(strew_context *context, const strew_tensor *out,
                                  const strew_tensor *data, const strew_tensor *index,
                                  const strew_tensor *src, int64_t axis, strew_reduce reduce,
                                  const strew_options *options) {
  strew_arguments given = {context, out, data, index, src, axis, reduce, options};
  return strew_enter(write_slices, &given);
}

static strew_status read_slices(strew_request *request, const void *arguments) {
  const strew_arguments *given = arguments;
  STREW_TRY(strew_request_begin(request, given->context, given->options, given->data));
  STREW_TRY(describe(request, given->index, given->axis));
  return strew_request_read(request, given->out);
}

strew_status strew_gather_slices(strew_context *context, const strew_tensor *out,
                                 const strew_tensor *data, const strew_tensor *index, int64_t axis,
                                 const strew_options *options) {
  strew_arguments given = {context, out, data, index, .axis = axis, .options = options};
  return strew_enter(read_slices, &given);
}
