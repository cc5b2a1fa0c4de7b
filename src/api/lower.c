#include "api/lower.h"

#include <string.h>

#include "api/terms.h"
#include "core/error.h"
#include "core/numbers.h"
#include "core/view.h"

/* A problem, with what it points to. */
typedef struct lowering {
  strew_problem problem;
  strew_lookup lookup;
  int64_t mask_steps[STREW_MAX_RANK];
  bool is_empty; /* there are no iterations, or no cells for them to meet */
} lowering;

/* The stride along axis `d` of the space, for a view whose last axis is the one before `end`. */
static int64_t broadcast_stride(const strew_view *view, int end, int d) {
  int own = d - (end - view->rank);
  return own >= 0 && d < end ? view->strides[own] : 0;
}

static int64_t index_stride(const strew_indexer *indexer, int d) {
  if (indexer->view.dtype != STREW_BOOL) return broadcast_stride(&indexer->view, indexer->end, d);
  return d == indexer->end - 1 && indexer->trues > 1 ? (int64_t)sizeof(int64_t) : 0;
}

static void start(lowering *l, const strew_request *request, bool out_is_new) {
  const strew_options *options = request->call.options;
  strew_problem *problem = &l->problem;
  memset(problem, 0, offsetof(strew_problem, loops));
  problem->dtype = request->data.dtype;
  problem->include_self = true;
  problem->any_order = options->order == STREW_ORDER_ANY;
  problem->out_is_new = out_is_new;
  if (options->fill)
    memcpy(problem->fill, options->fill, (size_t)strew_dtype_bytes(problem->dtype));
  l->is_empty = false;
}

static strew_status lower_terms(lowering *l, const strew_request *request,
                                const strew_view *table) {
  strew_problem *problem = &l->problem;
  problem->table = table->data;
  problem->term_count = request->indexer_count;
  l->is_empty |= table->count == 0;
  for (int t = 0; t < problem->term_count; t++) {
    const strew_indexer *indexer = &request->indexers[t];
    strew_term *term = &problem->terms[t];
    if (indexer->view.dtype == STREW_BOOL) {
      strew_mask_term(indexer, table, l->mask_steps, term);
      if (table->count > 0) problem->table -= term->mask.origin * term->stride;
    } else {
      STREW_TRY(strew_index_term(request, indexer, table->shape[indexer->axis],
                                 table->strides[indexer->axis], term));
    }
    /* A plan's grouping is of use only where the plan alone decides the cell. */
    if (problem->term_count > 1) term->plan = NULL;
  }
  return STREW_OK;
}

static void lower_loops(lowering *l, const strew_request *request, const strew_view *table,
                        const strew_view *values) {
  strew_problem *problem = &l->problem;
  problem->values = values->data;
  problem->loop_count = request->rank;
  for (int d = 0; d < request->rank; d++) {
    strew_loop *loop = &problem->loops[d];
    loop->count = request->shape[d];
    loop->ordered = request->axes[d] == STREW_NO_AXIS;
    loop->table = loop->ordered ? 0 : table->strides[request->axes[d]];
    loop->values = broadcast_stride(values, request->rank, d);
    loop->initial = 0;
    for (int t = 0; t < problem->term_count; t++) {
      loop->index[t] = index_stride(&request->indexers[t], d);
    }
    l->is_empty |= loop->count == 0;
  }
}

/* Lets the back end copy each piece of the data just before it updates that piece. */
static void lower_initial(strew_problem *problem, const strew_request *request) {
  if (!problem->data || request->window || problem->term_count != 1 || !problem->terms[0].index) {
    return;
  }
  int64_t reached = problem->terms[0].extent;
  for (int d = 0; d < request->rank; d++) {
    if (!problem->loops[d].ordered) reached *= request->shape[d];
  }
  if (reached != problem->out->count) return;
  problem->covers_out = true;
  problem->terms[0].initial = problem->data->strides[request->indexers[0].axis];
  for (int d = 0; d < request->rank; d++) {
    if (!problem->loops[d].ordered) {
      problem->loops[d].initial = problem->data->strides[request->axes[d]];
    }
  }
}

static strew_status lower_lookup(lowering *l, const strew_request *request, strew_view *x) {
  STREW_TRY(strew_index_term(request, request->rows, x->shape[0], x->strides[0], &l->lookup.rows));
  l->lookup.weights = request->weights;
  l->problem.lookup = &l->lookup;
  l->is_empty |= x->shape[0] == 0;
  x->strides[0] = 0; /* the lookup picks the row */
  return STREW_OK;
}

static strew_status check_indices(const lowering *l, strew_request *request) {
  if (request->rows) STREW_TRY(strew_check_terms(request, request->rows, &l->lookup.rows, 1));
  return strew_check_terms(request, request->indexers, l->problem.terms, l->problem.term_count);
}

static strew_status fill(strew_call *call, const strew_view *out, const void *element) {
  strew_view from = *out;
  from.data = (char *)element;
  from.on_host = true;
  memset(from.strides, 0, sizeof from.strides);
  return out->count ? call->backend->copy(&call->site, out, &from) : STREW_OK;
}

/* Nothing meets, but the indices are still checked, and the outputs still written. */
static strew_status run_empty(const lowering *l, strew_request *request) {
  static const int64_t no_position = -1;
  const strew_problem *problem = &l->problem;
  strew_call *call = &request->call;
  STREW_TRY(check_indices(l, request));
  if (strew_call_is_dry(call)) return STREW_DRY_RUN;
  if (problem->gathers) return fill(call, problem->out, problem->fill);
  if (request->positions) STREW_TRY(fill(call, request->positions, &no_position));
  if (!problem->data || problem->out->count == 0) return STREW_OK;
  return call->backend->copy(&call->site, problem->out, problem->data);
}

static strew_status run(lowering *l, strew_request *request) {
  if (l->is_empty) return run_empty(l, request);
  strew_call *call = &request->call;
  strew_problem *problem = &l->problem;
  strew_problem_simplify(problem);
  strew_problem_report(problem, call->site.probe);
  /* The back end may rewrite the terms, and a message needs them as they were. */
  strew_term terms[STREW_MAX_TERMS];
  int term_count = problem->term_count;
  for (int t = 0; t < term_count; t++) terms[t] = problem->terms[t];
  strew_status status = call->backend->run(&call->site, problem);
  if (status != STREW_ERROR_INDEX) return status;
  problem->term_count = term_count;
  for (int t = 0; t < term_count; t++) problem->terms[t] = terms[t];
  STREW_TRY(check_indices(l, request));
  return strew_fail(STREW_ERROR_INDEX, "an index changed while the call was using it");
}

static strew_status separate_indices(strew_request *request, const strew_view *out) {
  for (int t = 0; t < request->indexer_count; t++) {
    STREW_TRY(strew_separate(&request->call, &request->indexers[t].view, out));
  }
  if (request->rows) STREW_TRY(strew_separate(&request->call, &request->rows->view, out));
  return STREW_OK;
}

static void describe(strew_view *view, strew_dtype dtype, int rank, const int64_t *shape) {
  view->dtype = dtype;
  view->rank = rank;
  for (int d = 0; d < rank; d++) view->shape[d] = shape[d];
}

strew_status strew_request_read(strew_request *request, const strew_tensor *out) {
  strew_call *call = &request->call;
  strew_view result;
  describe(&result, request->data.dtype, request->rank, request->shape);
  STREW_TRY(strew_check_shape("the result", result.rank, result.shape, result.dtype));
  STREW_TRY(strew_read_output(call, "out", out, &result));
  if (out) {
    STREW_TRY(separate_indices(request, &result));
    STREW_TRY(strew_separate(call, request->window ? &request->windowed : &request->data, &result));
  }
  lowering l;
  start(&l, request, !out);
  l.problem.gathers = true;
  l.problem.out = &result;
  STREW_TRY(lower_terms(&l, request, request->target));
  lower_loops(&l, request, request->target, &result);
  return run(&l, request);
}

strew_status strew_check_updates(const strew_request *request, const char *name,
                                 const strew_view *values, strew_reduce reduce) {
  if ((unsigned)reduce > STREW_MEAN) {
    return strew_fail(STREW_ERROR_VALUE, "unknown reduction %d", (int)reduce);
  }
  if (reduce != STREW_ASSIGN && strew_is_opaque(values->dtype)) {
    return strew_fail(STREW_ERROR_TYPE, "elements of type %s can be assigned, but not reduced",
                      strew_dtype_name(values->dtype));
  }
  STREW_TRY(strew_check_shape("the updates", request->rank, request->shape, values->dtype));
  int lacking = request->rank - values->rank;
  bool fits = lacking >= 0;
  for (int d = request->rows ? 1 : 0; fits && d < values->rank; d++) {
    fits = values->shape[d] == 1 || values->shape[d] == request->shape[lacking + d];
  }
  if (fits) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "%s has shape %s, which does not broadcast to %s", name,
                    strew_shape_text(values->rank, values->shape).chars,
                    strew_shape_text(request->rank, request->shape).chars);
}

static strew_status separate_updates(strew_request *request, strew_view *values,
                                     const strew_view *out) {
  STREW_TRY(separate_indices(request, out));
  if (request->weights) STREW_TRY(strew_separate(&request->call, request->weights, out));
  return strew_separate(&request->call, values, out);
}

strew_status strew_apply_updates(strew_request *request, const strew_view *out, bool out_is_new,
                                 strew_view *values, strew_reduce reduce) {
  lowering l;
  strew_problem *problem = &l.problem;
  start(&l, request, out_is_new);
  if (request->data_is_fill) request->data.data = (char *)problem->fill;
  bool in_place = !out_is_new && strew_views_coincide(out, &request->data);
  if (!out_is_new) STREW_TRY(separate_updates(request, values, out));
  if (!out_is_new && !in_place) STREW_TRY(strew_separate(&request->call, &request->data, out));
  if (request->positions) {
    STREW_TRY(separate_updates(request, values, request->positions));
    problem->positions = (int64_t *)request->positions->data;
  }
  problem->reduce = reduce;
  problem->include_self =
      reduce == STREW_ASSIGN || !(request->call.options->exclude_self || request->data_is_fill);
  problem->values_on_host = values->on_host;
  problem->out = out;
  problem->data = in_place ? NULL : &request->data;

  strew_view part;
  if (request->window) strew_apply_window(request->window, out, &part);
  const strew_view *table = request->window ? &part : out;
  if (request->rows) STREW_TRY(lower_lookup(&l, request, values));
  STREW_TRY(lower_terms(&l, request, table));
  lower_loops(&l, request, table, values);
  if (!l.is_empty) lower_initial(problem, request);
  return run(&l, request);
}

strew_status strew_request_write(strew_request *request, const strew_tensor *out, const char *name,
                                 strew_view *values, strew_reduce reduce) {
  STREW_TRY(strew_check_updates(request, name, values, reduce));
  strew_view result;
  describe(&result, request->data.dtype, request->data.rank, request->data.shape);
  STREW_TRY(strew_read_output(&request->call, "out", out, &result));
  return strew_apply_updates(request, &result, !out, values, reduce);
}
