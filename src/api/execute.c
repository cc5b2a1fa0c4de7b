#include "api/execute.h"

#include <string.h>

#include "api/lower.h"
#include "api/terms.h"
#include "core/error.h"

static strew_status fill(const strew_backend *backend, const strew_env *env, const strew_view *out,
                         const void *element) {
  strew_view from = *out;
  from.data = (char *)element;
  from.on_host = true;
  memset(from.strides, 0, sizeof from.strides);
  return out->count ? backend->copy(env, out, &from) : STREW_OK;
}

strew_status strew_clear_if_deferring(const strew_call *call, const strew_view *result) {
  static const unsigned char zeros[STREW_MAX_ELEMENT_BYTES];
  if (!call->env.finding) return STREW_OK;
  strew_env unguarded = call->env;
  unguarded.finding = NULL;
  return fill(call->backend, &unguarded, result, zeros);
}

/* Nothing meets, but the indices are still checked, and the outputs still written. */
static strew_status run_empty(strew_request *request, const strew_problem *problem) {
  static const int64_t no_position = -1;
  const strew_call *call = &request->call;
  STREW_TRY(strew_check_indices(request));
  if (strew_is_dry_run(&call->env)) return STREW_OK;
  STREW_TRY(strew_defer_check(request));
  if (problem->out_is_new) {
    STREW_TRY(strew_clear_if_deferring(call, problem->out));
    if (request->positions) STREW_TRY(strew_clear_if_deferring(call, request->positions));
  }
  if (problem->gathers) return fill(call->backend, &call->env, problem->out, problem->fill);
  if (request->positions)
    STREW_TRY(fill(call->backend, &call->env, request->positions, &no_position));
  if (!problem->data || problem->out->count == 0) return STREW_OK;
  return call->backend->copy(&call->env, problem->out, problem->data);
}

/* A back end only notices a bad index. Finding the first one is left to a slower pass. */
static strew_status explain_status(const strew_request *request, strew_status status) {
  if (status != STREW_ERROR_INDEX) return status;
  STREW_TRY(strew_check_indices(request));
  return strew_fail(STREW_ERROR_INDEX, "an index changed while the call was using it");
}

static strew_status run(strew_request *request, const strew_lowered *lowered) {
  const strew_call *call = &request->call;
  STREW_TRY(strew_check_plans(request));
  if (lowered->is_empty) return run_empty(request, &lowered->problem);
  strew_problem_report(&lowered->problem, call->env.probe);
  return explain_status(request, call->backend->run(&call->env, &lowered->problem));
}

strew_status strew_execute_edges(strew_request *request, const strew_view *out,
                                 const strew_edge_problem *problem) {
  const strew_call *call = &request->call;
  STREW_TRY(strew_check_plans(request));
  if (out->count == 0 || problem->destination.extent == 0 ||
      (request->source && problem->source.extent == 0)) {
    return run_empty(
        request,
        &(strew_problem){
            .gathers = true, .out_is_new = problem->out_is_new, .fill = problem->fill, .out = out});
  }
  /* A softmax has met its index already, in the passes before this one. */
  if (request->source && call->backend->defer_check) STREW_TRY(strew_check_indices(request));
  STREW_TRY(strew_defer_check(request));
  return explain_status(request, call->backend->run_edges(&call->env, problem));
}

strew_status strew_execute_gather(strew_request *request, const strew_view *out, bool out_is_new) {
  strew_lowered lowered;
  strew_lower_gather(request, out, out_is_new, &lowered);
  return run(request, &lowered);
}

strew_status strew_execute_scatter(strew_request *request, const strew_view *out, bool out_is_new,
                                   bool in_place) {
  strew_lowered lowered;
  strew_lower_scatter(request, out, out_is_new, in_place, &lowered);
  return run(request, &lowered);
}
