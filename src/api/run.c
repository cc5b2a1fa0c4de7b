#include "api/run.h"

#include "api/convert.h"
#include "api/copies.h"
#include "api/execute.h"
#include "api/overlap.h"
#include "api/swapped_cells.h"
#include "api/terms.h"
#include "api/values.h"
#include "api/words.h"
#include "core/error.h"
#include "core/view.h"

/* Turns the elements of a packed view from one byte order into another. */
static void reorder(const strew_view *view, const strew_byte_order *from,
                    const strew_byte_order *to) {
  if (strew_same_byte_order(from, to)) return;
  int64_t element_bytes = strew_dtype_bytes(view->dtype);
  strew_swap_elements(view->data, view->data, view->count, element_bytes, from);
  strew_swap_elements(view->data, view->data, view->count, element_bytes, to);
}

/* Moves a finished result, which has this byte order, into `out`. It may be there already. */
static strew_status deliver(const strew_call *call, const strew_view *result,
                            const strew_byte_order *order, const strew_view *out) {
  if (strew_is_dry_run(&call->env)) return STREW_OK;
  reorder(result, order, &call->private_options->out_order);
  return result == out ? STREW_OK : strew_copy_swapping(call, out, result, &strew_native_order);
}

/* A gather only moves bits, so it runs in the data's byte order, and its result is then swapped. */
static strew_status gather(strew_request *request, const strew_view *out, bool out_is_new) {
  const strew_call *call = &request->call;
  const strew_byte_order *order = &call->private_options->data_order;
  const strew_byte_order *out_order = &call->private_options->out_order;
  strew_view *target = request->window ? &request->windowed : &request->data;
  if (strew_is_swapped(order) && !strew_is_swapped(out_order) &&
      !strew_is_smaller_copy(out, target)) {
    STREW_TRY(strew_copy_input(call, target, order));
    order = &strew_native_order;
  }
  if (strew_is_swapped(order)) {
    char *fill = (char *)request->fill;
    strew_swap_elements(fill, fill, 1, strew_dtype_bytes(out->dtype), order);
  }
  bool is_staged =
      !out_is_new && ((strew_views_overlap(target, out) && strew_is_smaller_copy(out, target)) ||
                      (!strew_same_byte_order(order, out_order) && !strew_view_is_packed(out)));
  strew_view staged;
  if (is_staged) {
    STREW_TRY(strew_allocate_view(call, out, out->dtype, &staged));
    STREW_TRY(strew_defer_check(request));
  } else if (!out_is_new) {
    STREW_TRY(strew_separate_from_gather(request, out));
  }
  const strew_view *result = is_staged ? &staged : out;
  STREW_TRY(strew_execute_gather(request, result, out_is_new || is_staged));
  return deliver(call, result, order, out);
}

/* Nobody sees `result` yet, so swapped data can be copied into it before the call is sure to
 * succeed. */
static strew_status scatter_into_new(strew_request *request, const strew_view *result) {
  const strew_call *call = &request->call;
  const strew_byte_order *order = &call->private_options->data_order;
  if (!strew_is_swapped(order)) return strew_execute_scatter(request, result, true, false);
  STREW_TRY(strew_copy_swapping(call, result, &request->data, order));
  return strew_execute_scatter(request, result, false, true);
}

static strew_status scatter_through_scratch(strew_request *request, const strew_view *out) {
  strew_view staged;
  STREW_TRY(strew_allocate_view(&request->call, out, out->dtype, &staged));
  STREW_TRY(strew_defer_check(request));
  if (request->positions) {
    /* The positions are not staged, so the inputs must leave them and a failure must spare them. */
    STREW_TRY(strew_separate_from_scatter(request, &staged, false));
    STREW_TRY(strew_execute_scatter(request, &staged, false, false));
  } else {
    STREW_TRY(scatter_into_new(request, &staged));
  }
  return deliver(&request->call, &staged, &strew_native_order, out);
}

/* The first pass of a centred reduction is the same request with another reduction, in the
 * accumulator's type and in exact order, into scratch memory. */
strew_status strew_find_centres(strew_request *request, const strew_view *out, bool out_is_new) {
  const strew_reduction *reduction = request->reduction;
  strew_tallying *tallying = request->tallying;
  strew_dtype dtype = out->dtype, wide = dtype == STREW_FLOAT64 ? dtype : STREW_FLOAT32;
  strew_view centres;
  STREW_TRY(strew_allocate_view(&request->call, out, wide, &centres));
  STREW_TRY(strew_defer_check(request));
  if (out_is_new) STREW_TRY(strew_clear_if_deferring(&request->call, out));
  request->reduction = strew_reduction_of(reduction->centre);
  request->data.dtype = wide;
  request->any_order = false;
  if (!tallying->skips_nan && tallying->values_dtype == wide) request->tallying = NULL;
  strew_status status = strew_execute_scatter(request, &centres, true, false);
  request->reduction = reduction;
  request->data.dtype = dtype;
  request->tallying = tallying;
  tallying->centres = centres.data;
  return status;
}

strew_status strew_request_write_to(strew_request *request, const strew_view *out,
                                    bool out_is_new) {
  const strew_private_options *options = request->call.private_options;
  const strew_view *values = &request->values;
  bool in_place = !out_is_new && strew_views_coincide(out, &request->data) &&
                  strew_same_byte_order(&options->data_order, &options->out_order);
  /* An assignment only moves bits, so in place it runs in whatever byte order the data has. */
  bool keeps_order = in_place && strew_is_assignment(request->reduction);
  STREW_TRY(strew_convert_values(request, keeps_order ? &options->out_order : &strew_native_order));
  bool is_centred = strew_is_centred(request->reduction);
  if (is_centred) STREW_TRY(strew_find_centres(request, out, out_is_new));
  if (out_is_new) return scatter_into_new(request, out);

  bool swaps = !keeps_order &&
               (strew_is_swapped(&options->data_order) || strew_is_swapped(&options->out_order));
  bool is_staged =
      in_place ? swaps && !strew_has_few_updates(request, out)
               : swaps || (strew_views_overlap(values, out) && strew_is_smaller_copy(out, values));
  if (is_staged || (is_centred && !strew_view_is_packed(out)))
    return scatter_through_scratch(request, out);
  STREW_TRY(strew_separate_from_scatter(request, out, in_place));
  return swaps ? strew_reduce_into_swapped_cells(request, out)
               : strew_execute_scatter(request, out, false, in_place);
}

static strew_status map_edges(strew_request *request, const strew_view *out, bool out_is_new) {
  const strew_call *call = &request->call;
  STREW_TRY(strew_convert_values(request, &strew_native_order));
  bool is_staged =
      strew_is_swapped(&call->private_options->out_order) && !strew_view_is_packed(out);
  strew_view staged;
  if (is_staged) {
    STREW_TRY(strew_allocate_view(call, out, out->dtype, &staged));
  } else if (!out_is_new) {
    STREW_TRY(strew_separate_from_edges(request, out));
  }
  const strew_view *result = is_staged ? &staged : out;
  STREW_TRY(request->map(request, result, out_is_new));
  return deliver(call, result, &strew_native_order, out);
}

/* Checks `out` against the shape of the result, or makes it if it is null, and then runs. */
static strew_status run_with_output(strew_request *request, const strew_tensor *out, int rank,
                                    const int64_t *shape, strew_run_fn *run) {
  strew_shape *asked = request->call.private_options->result_shape;
  if (asked) {
    asked->rank = rank;
    memcpy(asked->lengths, shape, sizeof *shape * (size_t)rank);
    return STREW_OK;
  }
  strew_view result;
  result.dtype = request->data.dtype;
  result.rank = rank;
  for (int d = 0; d < rank; d++) result.shape[d] = shape[d];
  STREW_TRY(strew_read_output(&request->call, "out", out, &result));
  return run(request, &result, !out);
}

static bool has_words(const strew_request *request) {
  return request->call.private_options->words && strew_is_opaque(request->data.dtype);
}

static strew_status read_words(strew_request *request, const strew_view *out, bool out_is_new) {
  return strew_read_words(request, out, out_is_new, gather);
}

static strew_status write_words(strew_request *request, const strew_view *out, bool out_is_new) {
  return strew_write_words(request, out, out_is_new, strew_request_write_to);
}

strew_status strew_request_read(strew_request *request, const strew_tensor *out) {
  STREW_TRY(strew_check_shape("the result", request->rank, request->shape, request->data.dtype));
  strew_run_fn *run = has_words(request) ? read_words : gather;
  return run_with_output(request, out, request->rank, request->shape, run);
}

strew_status strew_request_map(strew_request *request, const strew_tensor *out, strew_run_fn *map) {
  STREW_TRY(strew_check_shape("the result", request->rank, request->shape, request->data.dtype));
  request->map = map;
  return run_with_output(request, out, request->rank, request->shape, map_edges);
}

strew_status strew_request_write(strew_request *request, const strew_tensor *out) {
  const strew_view *data = &request->data;
  strew_run_fn *run = has_words(request) ? write_words : strew_request_write_to;
  return run_with_output(request, out, data->rank, data->shape, run);
}
