/* The calls on a graph's edges: propagate, edge_dot and segment_softmax. */
#include "api/copies.h"
#include "api/entry.h"
#include "api/execute.h"
#include "api/run.h"
#include "api/segments.h"
#include "api/terms.h"
#include "core/error.h"
#include "core/view.h"

static strew_status check_floats(const char *name, const strew_view *view, int least_rank) {
  if (!strew_has_kind(view->dtype, STREW_KIND_FLOAT)) {
    return strew_fail(STREW_ERROR_TYPE, "%s must hold real floats, not %s", name,
                      strew_dtype_name(view->dtype));
  }
  if (view->rank >= least_rank) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "%s must have rank %d or more, not shape %s", name,
                    least_rank, strew_shape_text(view->rank, view->shape).chars);
}

static strew_status read_factors(strew_request *request, const char *name,
                                 const strew_tensor *tensor, strew_view *view) {
  STREW_TRY(strew_read_operand(&request->call, name, STREW_ROLE_DATA, tensor, view));
  if (view->dtype == request->values.dtype) return STREW_OK;
  return strew_fail(STREW_ERROR_TYPE, "%s must have the type of x, %s, not %s", name,
                    strew_dtype_name(request->values.dtype), strew_dtype_name(view->dtype));
}

static strew_status read_edges(strew_request *request, const strew_tensor *src_index,
                               const strew_tensor *dst_index) {
  strew_indexer *sources = request->source, *destinations = &request->indexers[0];
  STREW_TRY(strew_read_indexer(request, "src_index", STREW_ROLE_INDEX, src_index, sources));
  STREW_TRY(strew_read_indexer(request, "dst_index", STREW_ROLE_INDEX, dst_index, destinations));
  sources->axis = destinations->axis = 0;
  int64_t edges = sources->view.count;
  STREW_TRY(strew_check_line("src_index", &sources->view, edges, "one per edge"));
  return strew_check_line("dst_index", &destinations->view, edges, "one per edge");
}

/* ---- propagate ---- */

typedef struct propagate_arguments {
  strew_context *context;
  const strew_tensor *out, *positions, *x, *src_index, *dst_index, *weights;
  int64_t size;
  strew_reduce reduce;
  bool locates;
  const strew_options *options;
} propagate_arguments;

static strew_status read_weights(strew_request *request, const strew_tensor *tensor) {
  const strew_view *weights = request->weights;
  STREW_TRY(read_factors(request, "weights", tensor, request->weights));
  bool fits = weights->rank <= request->rank;
  for (int d = 0; fits && d < weights->rank; d++) {
    fits = weights->shape[d] == 1 || weights->shape[d] == request->shape[d];
  }
  if (fits) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE,
                    "weights has shape %s, which does not broadcast to the first axes of "
                    "x[src_index], of shape %s",
                    strew_shape_text(weights->rank, weights->shape).chars,
                    strew_shape_text(request->rank, request->shape).chars);
}

static strew_status propagate_with(strew_request *request, const propagate_arguments *given) {
  const strew_view *x = &request->values;
  STREW_TRY(check_floats("x", x, 1));
  STREW_TRY(read_edges(request, given->src_index, given->dst_index));
  const strew_plan *plan = request->indexers[0].plan;
  int64_t size = given->size != STREW_DEFAULT_SIZE ? given->size : plan ? plan->size : x->shape[0];
  STREW_TRY(strew_describe_groups(request, 0, size, x->dtype));
  if (given->weights) STREW_TRY(read_weights(request, given->weights));
  STREW_TRY(strew_set_reduction(request, "x", given->reduce));
  return given->locates ? strew_reduce_and_locate(request, given->out, given->positions)
                        : strew_request_write(request, given->out);
}

static strew_status propagate(strew_request *request, const void *arguments) {
  const propagate_arguments *given = arguments;
  STREW_TRY(
      strew_request_begin_with_values(request, given->context, given->options, "x", given->x));
  strew_indexer sources;
  strew_view weights;
  request->source = &sources;
  request->weights = given->weights ? &weights : NULL;
  strew_status status = propagate_with(request, given);
  request->source = NULL;
  request->weights = NULL;
  return status;
}

strew_status strew_propagate(strew_context *context, const strew_tensor *out, const strew_tensor *x,
                             const strew_tensor *src_index, const strew_tensor *dst_index,
                             const strew_tensor *weights, int64_t size, strew_reduce reduce,
                             const strew_options *options) {
  propagate_arguments given = {context, out,  NULL,   x,     src_index, dst_index,
                               weights, size, reduce, false, options};
  return strew_enter(propagate, &given);
}

strew_status strew_propagate_arg(strew_context *context, const strew_tensor *out,
                                 const strew_tensor *positions, const strew_tensor *x,
                                 const strew_tensor *src_index, const strew_tensor *dst_index,
                                 const strew_tensor *weights, int64_t size, strew_reduce reduce,
                                 const strew_options *options) {
  propagate_arguments given = {context, out,  positions, x,    src_index, dst_index,
                               weights, size, reduce,    true, options};
  return strew_enter(propagate, &given);
}

/* ---- The calls that give each edge its own results ---- */

static strew_loop loop_along(int d, const strew_view *out, const strew_view *values,
                             const strew_view *weights) {
  return (strew_loop){.count = out->shape[d],
                      .target = out->strides[d],
                      .values = values->strides[d],
                      .weights = weights->strides[d]};
}

/* Sets all of a problem but what is particular to its step. */
static void lower_edges(const strew_request *request, const strew_view *out, bool out_is_new,
                        const strew_view *weights, strew_edge_problem *problem) {
  const strew_indexer *destinations = &request->indexers[0];
  const strew_view *values = &request->values;
  int axis = destinations->axis, count = 0;
  memset(problem, 0, offsetof(strew_edge_problem, loops));
  problem->dtype = out->dtype;
  problem->out_is_new = out_is_new;
  problem->fill = request->fill;
  problem->target = out->data;
  /* An empty operand is never read, but offsets are added to its address. */
  problem->values = values->count ? values->data : out->data;
  problem->weights = weights->count ? weights->data : out->data;
  strew_index_term(request, destinations, weights->shape[axis], weights->strides[axis],
                   &problem->destination);
  problem->edges = loop_along(axis, out, values, weights);
  problem->edges.weights = 0;
  for (int d = 0; d < out->rank && out->count > 0; d++) {
    if (d != axis) problem->loops[count++] = loop_along(d, out, values, weights);
  }
  problem->loop_count = strew_simplify_loops(problem->loops, count, 0);
}

static strew_status map_dots(strew_request *request, const strew_view *out, bool out_is_new) {
  const strew_view *x = &request->values, *y = &request->data;
  int last = x->rank - 1;
  strew_edge_problem problem;
  lower_edges(request, out, out_is_new, y, &problem);
  problem.step = STREW_EDGE_DOT;
  strew_index_term(request, request->source, x->shape[0], x->strides[0], &problem.source);
  problem.edges.values = 0; /* The source index picks the row instead. */
  problem.summed = (strew_loop){
      .count = x->shape[last], .values = x->strides[last], .weights = y->strides[last]};
  return strew_execute_edges(request, out, &problem);
}

typedef struct dot_arguments {
  strew_context *context;
  const strew_tensor *out, *x, *y, *src_index, *dst_index;
  const strew_options *options;
} dot_arguments;

/* The destinations index `y`, which therefore takes the place of the data. */
static strew_status edge_dot_with(strew_request *request, const dot_arguments *given) {
  const strew_view *x = &request->values, *y = &request->data;
  STREW_TRY(check_floats("x", x, 2));
  STREW_TRY(strew_refuse_statistics(request->call.options, STREW_ADD));
  STREW_TRY(read_factors(request, "y", given->y, &request->data));
  bool agree = y->rank == x->rank;
  for (int d = 1; agree && d < x->rank; d++) agree = y->shape[d] == x->shape[d];
  if (!agree) {
    return strew_fail(
        STREW_ERROR_VALUE, "x has shape %s and y %s, but only their lengths may differ",
        strew_shape_text(x->rank, x->shape).chars, strew_shape_text(y->rank, y->shape).chars);
  }
  STREW_TRY(read_edges(request, given->src_index, given->dst_index));
  request->indexer_count = 1;
  strew_read_fill(request, x->dtype);
  STREW_TRY(strew_add_axis(request, request->source->view.count, STREW_NO_AXIS));
  STREW_TRY(strew_add_target_axes(request, 1, y->rank - 1));
  return strew_request_map(request, given->out, map_dots);
}

static strew_status edge_dot(strew_request *request, const void *arguments) {
  const dot_arguments *given = arguments;
  STREW_TRY(
      strew_request_begin_with_values(request, given->context, given->options, "x", given->x));
  strew_indexer sources;
  request->source = &sources;
  strew_status status = edge_dot_with(request, given);
  request->source = NULL;
  return status;
}

strew_status strew_edge_dot(strew_context *context, const strew_tensor *out, const strew_tensor *x,
                            const strew_tensor *y, const strew_tensor *src_index,
                            const strew_tensor *dst_index, const strew_options *options) {
  dot_arguments given = {context, out, x, y, src_index, dst_index, options};
  return strew_enter(edge_dot, &given);
}

static strew_status run_step(strew_request *request, const strew_view *out, bool out_is_new,
                             strew_edge_step step, const char *maxima, const strew_view *sums) {
  strew_edge_problem problem;
  lower_edges(request, out, out_is_new, sums, &problem);
  problem.step = step;
  problem.weights = (char *)maxima;
  problem.sums = sums->data;
  return strew_execute_edges(request, out, &problem);
}

/* The request is that of a logsumexp. Its two passes leave each group's maximum and, without the
 * last step, its sum. Only a third pass writes to `out`. */
static strew_status map_softmax(strew_request *request, const strew_view *out, bool out_is_new,
                                strew_edge_step step) {
  const strew_reduction *logsumexp = request->reduction;
  strew_reduction sum = *logsumexp;
  sum.finish = STREW_FINISH_TOTAL;
  strew_view sums;
  strew_dtype wide = out->dtype == STREW_FLOAT64 ? STREW_FLOAT64 : STREW_FLOAT32;
  STREW_TRY(strew_allocate_view(&request->call, &request->data, wide, &sums));
  STREW_TRY(strew_find_centres(request, &sums, false));
  const char *maxima = request->tallying->centres;
  /* A new result can hold the powers meanwhile. Each is then computed once, in a vector. */
  bool keeps_powers = out_is_new && out->dtype == wide && step == STREW_EDGE_SOFTMAX;
  if (keeps_powers) {
    request->tallying = NULL;
    STREW_TRY(run_step(request, out, true, STREW_EDGE_POWER, maxima, &sums));
    request->values = *out;
    step = STREW_EDGE_SHARE;
  }
  request->reduction = keeps_powers ? strew_reduction_of(STREW_ADD) : &sum;
  strew_status status = strew_execute_scatter(request, &sums, true, false);
  request->reduction = logsumexp;
  return status ? status : run_step(request, out, out_is_new, step, maxima, &sums);
}

static strew_status map_plain(strew_request *request, const strew_view *out, bool out_is_new) {
  return map_softmax(request, out, out_is_new, STREW_EDGE_SOFTMAX);
}

static strew_status map_log(strew_request *request, const strew_view *out, bool out_is_new) {
  return map_softmax(request, out, out_is_new, STREW_EDGE_LOG_SOFTMAX);
}

typedef struct softmax_arguments {
  strew_context *context;
  const strew_tensor *out, *src, *index;
  int64_t size, axis;
  bool is_log;
  const strew_options *options;
} softmax_arguments;

static strew_status segment_softmax(strew_request *request, const void *arguments) {
  const softmax_arguments *given = arguments;
  STREW_TRY(
      strew_request_begin_with_values(request, given->context, given->options, "src", given->src));
  STREW_TRY(check_floats("src", &request->values, 0));
  STREW_TRY(strew_refuse_statistics(request->call.options, STREW_MAX));
  strew_tallying tallying;
  strew_status status = strew_describe_segments(request, given->index, given->size, given->axis,
                                                STREW_LOGSUMEXP, &tallying);
  if (!status) status = strew_request_map(request, given->out, given->is_log ? map_log : map_plain);
  request->tallying = NULL;
  return status;
}

strew_status strew_segment_softmax(strew_context *context, const strew_tensor *out,
                                   const strew_tensor *src, const strew_tensor *index, int64_t size,
                                   int64_t axis, bool is_log, const strew_options *options) {
  softmax_arguments given = {context, out, src, index, size, axis, is_log, options};
  return strew_enter(segment_softmax, &given);
}
