#include "support/invoke.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *copy_on_host(void *user, const void *bytes, size_t size) {
  (void)user;
  void *copy = NULL;
  if (posix_memalign(&copy, 64, size) != 0) abort();
  return memcpy(copy, bytes, size);
}

static void read_on_host(void *user, void *bytes, void *copy, size_t size) {
  (void)user;
  memcpy(bytes, copy, size);
  free(copy);
}

const placement on_host = {.upload = copy_on_host, .download = read_on_host};

typedef struct arguments {
  const test_case *test;
  const placement *where;
  unsigned char *copies[MAX_BUFFERS];
  strew_tensor data, values, weights, outputs[2], indices[MAX_INDICES];
  const strew_tensor *entries[MAX_INDICES];
  strew_options options;
  int results_asked;
  bool wrong_request;
} arguments;

static const placement *place_of(const arguments *given, int buffer_number) {
  return given->test->buffers[buffer_number].stays_on_host ? &on_host : given->where;
}

static strew_tensor tensor_of(const arguments *given, const array *operand) {
  if (!operand->present) return (strew_tensor){0};
  const unsigned char *home = given->test->buffers[operand->buffer].bytes;
  return (strew_tensor){
      .data = operand->data ? given->copies[operand->buffer] + (operand->data - home) : NULL,
      .dtype = operand->dtype,
      .rank = operand->shape.rank,
      .shape = operand->shape.rank > 0 ? operand->shape.dims : NULL,
      .strides = operand->implicit_strides ? NULL : operand->strides,
      .device = place_of(given, operand->buffer)->device};
}

static void *hand_over(void *user, const strew_tensor *result) {
  arguments *given = user;
  const strew_tensor *ready = &given->outputs[given->results_asked++ % 2];
  bool right = given->results_asked <= 1 + given->test->positions.present &&
               result->dtype == ready->dtype && result->rank == ready->rank &&
               result->device.type == ready->device.type && result->device.id == ready->device.id;
  for (int d = 0; right && d < ready->rank; d++) right = result->shape[d] == ready->shape[d];
  given->wrong_request |= !right;
  return right ? ready->data : NULL;
}

static strew_status call(strew_context *context, const arguments *given) {
  const test_case *test = given->test;
  const strew_tensor *data = &given->data;
  const strew_tensor *src = &given->values;
  const strew_tensor *index = given->entries[0];
  const strew_tensor *out = test->destination == OUT_NEW ? NULL : &given->outputs[0];
  const strew_tensor *weights = test->weights.present ? &given->weights : NULL;
  const strew_options *options = &given->options;
  int64_t axis = test->axis;
  strew_reduce reduce = test->reduce;
  switch (test->function) {
    case CALL_SCATTER:
      return strew_scatter(context, out, data, index, src, axis, reduce, options);
    case CALL_SCATTER_SLICES:
      return strew_scatter_slices(context, out, data, index, src, axis, reduce, options);
    case CALL_INDEX_PUT:
      return strew_index_put(context, out, data, given->entries, test->index_count, src, reduce,
                             options);
    case CALL_SCATTER_ND:
      return strew_scatter_nd(context, out, data, index, src, reduce, options);
    case CALL_PUT_ALONG_AXIS:
      return strew_put_along_axis(context, out, data, index, src, axis, reduce, options);
    case CALL_GATHER:
      return strew_gather(context, out, data, index, axis, options);
    case CALL_GATHER_SLICES:
      return strew_gather_slices(context, out, data, index, axis, options);
    case CALL_INDEX_GET:
      return strew_index_get(context, out, data, given->entries, test->index_count, options);
    case CALL_GATHER_ND:
      return strew_gather_nd(context, out, data, index, axis, options);
    case CALL_TAKE_ALONG_AXIS:
      return strew_take_along_axis(context, out, data, index, axis, options);
    case CALL_SEGMENT_REDUCE:
      return strew_segment_reduce(context, out, src, index, test->size, axis, reduce, options);
    case CALL_SEGMENT_REDUCE_ARG:
      return strew_segment_reduce_arg(context, out, out ? &given->outputs[1] : NULL, src, index,
                                      test->size, axis, reduce, options);
    case CALL_PROPAGATE:
      return strew_propagate(context, out, src, given->entries[1], index, weights, test->size,
                             reduce, options);
    case CALL_PROPAGATE_ARG:
      return strew_propagate_arg(context, out, out ? &given->outputs[1] : NULL, src,
                                 given->entries[1], index, weights, test->size, reduce, options);
    case CALL_EDGE_DOT:
      return strew_edge_dot(context, out, src, weights, given->entries[1], index, options);
    default:
      return strew_segment_softmax(context, out, src, index, test->size, axis, test->is_log,
                                   options);
  }
}

/* Puts a plan in the first index's place, and gives the call options that the plan must replace. */
static strew_status make_plan(strew_context *context, arguments *given, strew_plan **plan) {
  const test_case *test = given->test;
  strew_tensor offsets = tensor_of(given, &test->offsets);
  strew_status status =
      test->plan == PLAN_OF_OFFSETS
          ? strew_plan_from_offsets(context, &offsets, &given->options, plan)
          : strew_plan_create(context, given->entries[0], test->plan_size, &given->options, plan);
  if (status != STREW_OK) return status;
  given->entries[0] = strew_plan_index(*plan);
  if (!has_sources(test->function)) {
    given->options.bounds = (strew_bounds)((given->options.bounds + 1) % 4);
    given->options.forbid_negative = !given->options.forbid_negative;
  }
  return STREW_OK;
}

static void prepare(arguments *given) {
  const test_case *test = given->test;
  for (int i = 0; i < test->buffer_count; i++) {
    const placement *place = place_of(given, i);
    given->copies[i] = place->upload(place->user, test->buffers[i].bytes, test->buffers[i].size);
  }
  given->data = tensor_of(given, &test->data);
  given->values = tensor_of(given, &test->values);
  given->weights = tensor_of(given, &test->weights);
  given->outputs[0] = tensor_of(given, &test->out);
  given->outputs[1] = tensor_of(given, &test->positions);
  for (int i = 0; i < test->index_count; i++) {
    given->indices[i] = tensor_of(given, &test->indices[i]);
    given->entries[i] = test->indices[i].present ? &given->indices[i] : NULL;
  }
  given->options = test->options;
  if (given->where->defers && test->options.bounds == STREW_BOUNDS_RAISE) {
    given->options.bounds = STREW_BOUNDS_DEFER;
  }
  given->options.fill = test->has_fill ? test->fill : NULL;
  given->options.stream = given->where->stream;
  given->options.new_result = test->destination == OUT_NEW ? hand_over : NULL;
  given->options.new_result_user = given;
}

static void keep(outcome *got, strew_status status) {
  got->status = status;
  snprintf(got->message, sizeof got->message, "%s", strew_error_message());
}

/* A plan that holds a bad index must record its error when it is built, and again when it is used.
 * A call that fails for another reason does not use it. */
static void call_and_check(strew_context *context, const arguments *given, outcome *got) {
  outcome of_plan;
  keep(&of_plan, strew_check());
  keep(got, call(context, given));
  if (got->status == STREW_OK) {
    keep(got, strew_check());
    got->was_deferred = got->status != STREW_OK;
  } else if (of_plan.status != STREW_OK && got->status != STREW_ERROR_MEMORY) {
    got->status = of_plan.status;
    memcpy(got->message, of_plan.message, sizeof got->message);
  }
}

outcome invoke(const test_case *test, strew_context *context, const placement *where) {
  arguments given = {.test = test, .where = where};
  prepare(&given);
  outcome got = {.status = STREW_OK};
  strew_plan *plan = NULL;
  if (test->plan != PLAN_NONE) keep(&got, make_plan(context, &given, &plan));
  if (got.status == STREW_OK && where->defers) {
    call_and_check(context, &given, &got);
  } else if (got.status == STREW_OK) {
    keep(&got, call(context, &given));
  }
  if (got.status == STREW_ERROR_MEMORY) strew_check(); /* Its check may have been queued. */
  got.wrong_request = given.wrong_request;
  for (int i = 0; i < test->buffer_count; i++) {
    const placement *place = place_of(&given, i);
    got.buffers[i] = must_allocate(test->buffers[i].size);
    place->download(place->user, got.buffers[i], given.copies[i], test->buffers[i].size);
  }
  strew_plan_destroy(plan);
  return got;
}
