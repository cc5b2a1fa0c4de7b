#include "cpu/exec/method.h"

/* Whether a total can equal the identity only if every member does. */
static bool hits_are_inferable(const strew_problem *problem, const strew_method *method) {
  if (method->conversion || method->is_staged || problem->source) return false;
  if (strew_is_extreme(problem->reduction)) {
    return strew_has_kind(problem->dtype, STREW_KINDS_INTEGER | STREW_KIND_FLOAT);
  }
  return method->combine == STREW_COMBINE_SUM && strew_has_kind(problem->dtype, STREW_KIND_FLOAT);
}

static strew_hits hits_of(const strew_problem *problem, const strew_method *method) {
  const strew_reduction *reduction = problem->reduction;
  if (reduction->finish != STREW_FINISH_TOTAL || reduction->lift != STREW_LIFT_VALUE) {
    return STREW_HITS_COUNTED;
  }
  if (!problem->include_self) {
    return hits_are_inferable(problem, method) ? STREW_HITS_INFERRED : STREW_HITS_COUNTED;
  }
  /* Merging partial totals makes every bool 0 or 1, so those that nothing hit are put back. */
  bool normalizes = problem->dtype == STREW_BOOL && !strew_is_assignment(reduction);
  return normalizes ? STREW_HITS_COUNTED : STREW_HITS_IGNORED;
}

void strew_method_init(strew_method *method, const strew_kernels *kernels,
                       const strew_problem *problem) {
  const strew_reduction *reduction = problem->reduction;
  const strew_type *type = strew_known_type(problem->dtype);
  bool is_weighted = problem->source && problem->source->weights;
  strew_accumulator accumulator =
      is_weighted ? type->accumulator : strew_accumulator_of(reduction, problem->dtype);
  *method = (strew_method){.combine = reduction->combine, .accumulator_bytes = type->bytes};
  if (accumulator == STREW_IN_BITS) {
    method->loops = (problem->gathers ? kernels->gathering : kernels->assigning)(type->bytes);
    method->is_stateless = true;
    return;
  }
  method->steps = kernels->steps(accumulator);
  method->conversion = kernels->conversion(problem->dtype, accumulator);
  method->accumulator_bytes = method->steps->bytes;
  method->has_identity = method->steps->identity(reduction->combine, method->identity);
  method->reorders = strew_may_reorder(reduction, problem->dtype, problem->any_order);
  method->staged_loops = kernels->combining(accumulator, reduction->combine);
  method->loops = method->conversion ? kernels->widening(problem->dtype) : method->staged_loops;
  method->is_staged = !method->loops || reduction->lift != STREW_LIFT_VALUE ||
                      (method->conversion && reduction->combine == STREW_COMBINE_LAST);
  /* The loop for positions compares the values as they are, and its winners show the hits. */
  method->is_stateless =
      problem->positions || (problem->include_self && !method->conversion && !method->is_staged &&
                             reduction->finish == STREW_FINISH_TOTAL);
  method->starts_from_first =
      !problem->include_self && !method->has_identity && !problem->positions;
  method->hits = hits_of(problem, method);
}
