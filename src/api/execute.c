#include "api/execute.h"

#include <string.h>

#include "api/lower.h"
#include "api/terms.h"
#include "core/error.h"

static strew_status fill(const strew_call *call, const strew_view *out, const void *element) {
  strew_view from = *out;
  from.data = (char *)element;
  from.on_host = true;
  memset(from.strides, 0, sizeof from.strides);
  return out->count ? call->backend->copy(&call->env, out, &from) : STREW_OK;
}

/* Nothing meets, but the indices are still checked, and the outputs still written. */
static strew_status run_empty(const strew_request *request, const strew_problem *problem) {
  static const int64_t no_position = -1;
  const strew_call *call = &request->call;
  STREW_TRY(strew_check_indices(request));
  if (strew_is_dry_run(&call->env)) return STREW_OK;
  if (problem->gathers) return fill(call, problem->out, problem->fill);
  if (request->positions) STREW_TRY(fill(call, request->positions, &no_position));
  if (!problem->data || problem->out->count == 0) return STREW_OK;
  return call->backend->copy(&call->env, problem->out, problem->data);
}

static strew_status run(const strew_request *request, const strew_lowered *lowered) {
  const strew_call *call = &request->call;
  STREW_TRY(strew_check_plans(request));
  if (lowered->is_empty) return run_empty(request, &lowered->problem);
  strew_problem_report(&lowered->problem, call->env.probe);
  strew_status status = call->backend->run(&call->env, &lowered->problem);
  if (status != STREW_ERROR_INDEX) return status;
  /* A back end only notices a bad index. Finding the first one is left to this slower pass. */
  STREW_TRY(strew_check_indices(request));
  return strew_fail(STREW_ERROR_INDEX, "an index changed while the call was using it");
}

strew_status strew_execute_gather(const strew_request *request, const strew_view *out,
                                  bool out_is_new) {
  strew_lowered lowered;
  strew_lower_gather(request, out, out_is_new, &lowered);
  return run(request, &lowered);
}

strew_status strew_execute_scatter(const strew_request *request, const strew_view *out,
                                   bool out_is_new, bool in_place) {
  strew_lowered lowered;
  strew_lower_scatter(request, out, out_is_new, in_place, &lowered);
  return run(request, &lowered);
}
