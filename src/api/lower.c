#include "api/lower.h"

#include <string.h>

#include "api/terms.h"
#include "core/index_rule.h"

/* The stride along axis `d` of the space, for a view whose last axis is the one before `end`. */
static int64_t broadcast_stride(const strew_view *view, int end, int d) {
  int own = d - (end - view->rank);
  return own >= 0 && d < end ? view->strides[own] : 0;
}

static int64_t index_stride(const strew_indexer *indexer, int d) {
  if (indexer->view.dtype != STREW_BOOL) return broadcast_stride(&indexer->view, indexer->end, d);
  return d == indexer->end - 1 && indexer->trues > 1 ? (int64_t)sizeof(int64_t) : 0;
}

static void start(strew_lowered *lowered, const strew_request *request, const strew_view *out,
                  bool out_is_new) {
  strew_problem *problem = &lowered->problem;
  memset(problem, 0, offsetof(strew_problem, terms));
  problem->dtype = request->data.dtype;
  problem->any_order = request->any_order;
  problem->fill = request->fill;
  problem->out = out;
  problem->out_is_new = out_is_new;
  lowered->is_empty = false;
}

/* The loops have no index strides yet. */
static void lower_loops(strew_lowered *lowered, const strew_request *request,
                        const strew_view *target, const strew_view *values) {
  strew_problem *problem = &lowered->problem;
  problem->target = target->data;
  problem->values = values->data;
  problem->loop_count = request->rank;
  lowered->is_empty |= target->count == 0;
  for (int d = 0; d < request->rank; d++) {
    strew_loop *loop = &problem->loops[d];
    loop->count = request->shape[d];
    loop->ordered = request->axes[d] == STREW_NO_AXIS;
    loop->target = loop->ordered ? 0 : target->strides[request->axes[d]];
    loop->values = broadcast_stride(values, request->rank, d);
    loop->weights = loop->data = 0;
    lowered->is_empty |= loop->count == 0;
  }
}

/* Whether it is one integer that can be read here, such as the 3 in a[3, i]. A lone index with
 * an axis is left as a term, since a plan or the positions may depend on it. */
static bool is_constant(const strew_request *request, const strew_indexer *indexer) {
  const strew_view *view = &indexer->view;
  bool constant = view->on_host && (view->rank == 0 || request->indexer_count > 1);
  for (int d = 0; constant && d < view->rank; d++) constant = view->strides[d] == 0;
  return constant && view->dtype != STREW_BOOL && !indexer->plan;
}

/* A constant index only moves the target, or drops every update. */
static void absorb(strew_lowered *lowered, const strew_term *term) {
  int64_t position =
      strew_resolve_index(strew_load_index(term->index, term->dtype), strew_is_signed(term->dtype),
                          term->extent, term->bounds, term->allow_negative);
  lowered->is_empty |= position < 0;
  if (position >= 0) lowered->problem.target += position * term->stride;
}

static void lower_terms(strew_lowered *lowered, const strew_request *request,
                        const strew_view *target) {
  strew_problem *problem = &lowered->problem;
  for (int i = 0; i < request->indexer_count; i++) {
    const strew_indexer *indexer = &request->indexers[i];
    strew_term *term = &problem->terms[problem->term_count];
    if (indexer->view.dtype == STREW_BOOL) {
      strew_mask_term(indexer, target, lowered->mask_steps, term);
      problem->target -= term->mask.origin * term->stride;
    } else {
      strew_index_term(request, indexer, target->shape[indexer->axis],
                       target->strides[indexer->axis], term);
    }
    if (is_constant(request, indexer)) {
      absorb(lowered, term);
      continue;
    }
    /* A plan's grouping is of use only where the plan alone decides the cell. */
    if (request->indexer_count > 1 && term->index) term->plan = NULL;
    for (int d = 0; d < request->rank; d++) {
      problem->loops[d].index[problem->term_count] = index_stride(indexer, d);
    }
    problem->term_count++;
  }
}

static void lower_source(strew_lowered *lowered, const strew_request *request) {
  strew_problem *problem = &lowered->problem;
  const strew_view *x = &request->values, *weights = request->weights;
  strew_index_term(request, request->source, x->shape[0], x->strides[0], &lowered->source);
  problem->source = &lowered->source;
  problem->loops[0].values = 0; /* The source index picks the row instead. */
  lowered->is_empty |= x->shape[0] == 0;
  if (!weights) return;
  problem->weights = weights->data;
  for (int d = 0; d < weights->rank; d++) problem->loops[d].weights = weights->strides[d];
}

static bool covers_out(const strew_problem *problem, const strew_request *request) {
  if (request->window || request->indexer_count != 1 || problem->term_count != 1 ||
      request->indexers[0].view.dtype == STREW_BOOL) {
    return false;
  }
  int64_t reached = problem->terms[0].extent;
  for (int d = 0; d < request->rank; d++) {
    if (!problem->loops[d].ordered) reached *= request->shape[d];
  }
  return reached == problem->out->count;
}

/* Lets the back end copy each piece of the data just before it updates that piece. */
static void lower_data_strides(strew_problem *problem, const strew_request *request) {
  problem->terms[0].data_stride = problem->data->strides[request->indexers[0].axis];
  for (int d = 0; d < request->rank; d++) {
    if (!problem->loops[d].ordered) {
      problem->loops[d].data = problem->data->strides[request->axes[d]];
    }
  }
}

void strew_lower_gather(const strew_request *request, const strew_view *out, bool out_is_new,
                        strew_lowered *lowered) {
  strew_problem *problem = &lowered->problem;
  start(lowered, request, out, out_is_new);
  problem->gathers = true;
  problem->reduction = strew_reduction_of(STREW_ASSIGN);
  problem->include_self = true;
  lower_loops(lowered, request, request->target, out);
  if (lowered->is_empty) return;
  lower_terms(lowered, request, request->target);
  strew_problem_simplify(problem);
}

void strew_lower_scatter(const strew_request *request, const strew_view *out, bool out_is_new,
                         bool in_place, strew_lowered *lowered) {
  strew_problem *problem = &lowered->problem;
  start(lowered, request, out, out_is_new);
  problem->reduction = request->reduction;
  problem->tallying = request->tallying;
  problem->include_self =
      request->include_self || (strew_is_assignment(request->reduction) && !request->tallying);
  problem->values_on_host = request->values.on_host;
  problem->data = in_place ? NULL : &request->data;
  if (request->positions) problem->positions = (int64_t *)request->positions->data;

  strew_view part;
  if (request->window) strew_apply_window(request->window, out, &part);
  const strew_view *target = request->window ? &part : out;
  lower_loops(lowered, request, target, &request->values);
  if (request->source) lower_source(lowered, request);
  if (lowered->is_empty) return;
  lower_terms(lowered, request, target);
  problem->covers_out = covers_out(problem, request);
  if (problem->covers_out && problem->data) lower_data_strides(problem, request);
  strew_problem_simplify(problem);
}
