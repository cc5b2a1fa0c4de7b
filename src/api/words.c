#include "api/words.h"

#include "api/copies.h"
#include "api/execute.h"
#include "core/error.h"
#include "core/view.h"

static int64_t words_of(const strew_request *request) {
  return request->call.private_options->words;
}

static strew_status add_word_axis(const strew_request *request, strew_view *view) {
  if (view->rank == STREW_MAX_RANK) {
    return strew_fail(STREW_ERROR_VALUE, "elements of this size limit the rank to %d",
                      STREW_MAX_RANK - 1);
  }
  view->shape[view->rank] = words_of(request);
  view->strides[view->rank++] = strew_dtype_bytes(view->dtype);
  STREW_TRY(strew_check_shape("an operand", view->rank, view->shape, view->dtype));
  strew_view_settle(view);
  return STREW_OK;
}

static strew_status split_output(const strew_request *request, strew_view *out, bool out_is_new) {
  STREW_TRY(add_word_axis(request, out));
  if (out_is_new) strew_view_pack(out);
  if (!strew_view_overlaps_itself(out)) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "out overlaps itself: its strides are %s",
                    strew_shape_text(out->rank - 1, out->strides).chars);
}

/* `window` takes the place of the request's, if it has one. */
static strew_status split_request(strew_request *request, strew_window *window) {
  int data_axis = request->data.rank, target_axis = request->target->rank;
  STREW_TRY(add_word_axis(request, &request->data));
  if (request->window) {
    STREW_TRY(add_word_axis(request, &request->windowed));
    *window = *request->window;
    window->shape[window->rank] = words_of(request);
    window->steps[window->rank] = 1;
    window->axes[window->rank++] = data_axis;
    window->starts[data_axis] = 0;
    request->window = window;
  }
  STREW_TRY(strew_add_axis(request, words_of(request), target_axis));
  return strew_check_shape("the indexed elements", request->rank, request->shape,
                           request->data.dtype);
}

static bool fill_repeats_one_word(const strew_request *request) {
  const char *fill = request->call.options->fill;
  int64_t bytes = strew_dtype_bytes(request->data.dtype);
  return !fill || memcmp(fill, fill + bytes, (size_t)((words_of(request) - 1) * bytes)) == 0;
}

/* A back end fills a dropped read with one word, so each word needs a gather of its own. */
static strew_status read_word_by_word(strew_request *request, const strew_view *out) {
  const strew_call *call = &request->call;
  strew_view *target = request->window ? &request->windowed : &request->data;
  strew_view staged;
  STREW_TRY(strew_allocate_view(call, out, out->dtype, &staged));
  strew_view column = staged;
  column.rank--;
  strew_view_settle(&column);
  const char *fill = call->options->fill;
  int64_t bytes = strew_dtype_bytes(out->dtype);
  for (int64_t word = 0; word < words_of(request); word++) {
    memcpy(request->fill, fill + word * bytes, (size_t)bytes);
    STREW_TRY(strew_execute_gather(request, &column, false));
    column.data += bytes;
    if (target->count > 0) target->data += bytes;
  }
  if (strew_is_dry_run(&call->env)) return STREW_OK;
  return strew_copy_swapping(call, out, &staged, &strew_native_order);
}

strew_status strew_read_words(strew_request *request, const strew_view *out, bool out_is_new,
                              strew_run_fn *run) {
  strew_view rows = *out;
  STREW_TRY(split_output(request, &rows, out_is_new));
  if (request->call.options->bounds == STREW_BOUNDS_DROP && rows.count > 0 &&
      !fill_repeats_one_word(request)) {
    return read_word_by_word(request, &rows);
  }
  strew_window window;
  strew_status status = split_request(request, &window);
  if (!status) status = run(request, &rows, out_is_new);
  request->window = NULL;
  return status;
}

/* The data of a call that has none is the first word of `fill` so far. */
static void use_whole_fill(strew_request *request) {
  strew_view *data = &request->data;
  if (request->call.options->fill) {
    data->data = (char *)request->call.options->fill;
  } else {
    data->strides[data->rank - 1] = 0;
  }
}

strew_status strew_write_words(strew_request *request, const strew_view *out, bool out_is_new,
                               strew_run_fn *run) {
  strew_view rows = *out;
  STREW_TRY(split_output(request, &rows, out_is_new));
  STREW_TRY(add_word_axis(request, &request->values));
  strew_window window;
  strew_status status = split_request(request, &window);
  if (!status && request->data.data == (char *)request->fill) use_whole_fill(request);
  if (!status) status = run(request, &rows, out_is_new);
  request->window = NULL;
  return status;
}
