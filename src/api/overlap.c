#include "api/overlap.h"

#include "api/copies.h"
#include "core/error.h"
#include "core/view.h"

bool strew_is_smaller_copy(const strew_view *out, const strew_view *input) {
  return out->count < strew_view_distinct(input).count;
}

static strew_status separate(const strew_call *call, strew_view *input, const strew_view *out) {
  if (!input || !strew_views_overlap(input, out)) return STREW_OK;
  return strew_copy_input(call, input, &strew_native_order);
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

strew_status strew_separate_from_edges(strew_request *request, const strew_view *out) {
  bool in_place = !request->source && strew_views_coincide(&request->values, out);
  return in_place ? separate_indices(request, out)
                  : strew_separate_from_scatter(request, out, false);
}
