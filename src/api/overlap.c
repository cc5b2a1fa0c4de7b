#include "api/overlap.h"

#include <string.h>

#include "core/error.h"
#include "core/view.h"

static strew_status separate(const strew_call *call, strew_view *input, const strew_view *out) {
  if (!input || !strew_views_overlap(input, out)) return STREW_OK;
  strew_view from = strew_view_distinct(input), to = from;
  strew_view_pack(&to);
  to.data = strew_scratch_allocate(&call->env, to.count * strew_dtype_bytes(to.dtype));
  STREW_TRY(strew_scratch_status(&call->env));
  STREW_TRY(call->backend->copy(&call->env, &to, &from));
  input->data = to.data;
  memcpy(input->strides, to.strides, sizeof to.strides[0] * (size_t)to.rank);
  return STREW_OK;
}

static strew_status separate_indices(strew_request *request, const strew_view *out) {
  for (int t = 0; t < request->indexer_count; t++) {
    STREW_TRY(separate(&request->call, &request->indexers[t].view, out));
  }
  return separate(&request->call, request->source ? &request->source->view : NULL, out);
}

static strew_status separate_updates(strew_request *request, const strew_view *out) {
  STREW_TRY(separate_indices(request, out));
  STREW_TRY(separate(&request->call, request->weights, out));
  return separate(&request->call, &request->values, out);
}

strew_status strew_separate_from_gather(strew_request *request, const strew_view *out) {
  STREW_TRY(separate_indices(request, out));
  return separate(&request->call, request->window ? &request->windowed : &request->data, out);
}

strew_status strew_separate_from_scatter(strew_request *request, const strew_view *out,
                                         bool in_place) {
  STREW_TRY(separate_updates(request, out));
  if (request->positions) STREW_TRY(separate_updates(request, request->positions));
  return in_place ? STREW_OK : separate(&request->call, &request->data, out);
}
