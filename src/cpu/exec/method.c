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

/* A type of this width that has tallies, and whose bits survive being selected. */
static strew_dtype carrier_of(int64_t bytes) {
  if (bytes <= 2) return strew_find_dtype(STREW_KIND_UNSIGNED, bytes);
  return bytes == 16 ? STREW_COMPLEX128 : strew_find_dtype(STREW_KIND_FLOAT, bytes);
}

static void init_tallies(strew_method *method, const strew_kernels *kernels,
                         const strew_problem *problem) {
  const strew_reduction *reduction = problem->reduction;
  strew_tally_method *tally = &method->tally;
  strew_dtype values = strew_values_dtype(problem), result = problem->dtype;
  tally->accumulator = strew_tally_accumulator(problem);
  if (strew_tally_copies(problem)) {
    values = result = carrier_of(strew_dtype_bytes(result));
    tally->accumulator = strew_known_type(values)->wide_accumulator;
  }
  tally->loops = kernels->tallying(values, tally->accumulator, method->combine);
  if (!tally->loops) {
    tally->loops = kernels->tallying(0, tally->accumulator, method->combine);
    tally->widened_dtype = values;
  }
  if (!strew_is_count(reduction))
    tally->narrowing = kernels->conversion(result, tally->accumulator);
  bool selects = method->combine == STREW_COMBINE_FIRST || method->combine == STREW_COMBINE_LAST;
  /* A count is kept beside any total, and a sum is the cheapest. */
  tally->steps =
      (strew_tally_steps){.lift = strew_is_count(reduction) ? STREW_LIFT_VALUE : reduction->lift,
                          .combine = method->combine,
                          .locates = selects || problem->positions,
                          .is_centred = strew_is_centred(reduction)};
  method->steps = kernels->steps(tally->accumulator);
  method->steps->identity(method->combine, method->identity);
  method->accumulator_bytes =
      method->steps->bytes * (1 + tally->steps.is_centred) + (int64_t)sizeof(int64_t);
  method->is_staged = method->has_identity = true; /* A count of 0 serves as the identity. */
  method->needs_numbers = tally->steps.locates;
  method->reorders = selects || strew_may_reorder(reduction, problem->dtype, problem->any_order);
}

void strew_method_init(strew_method *method, const strew_kernels *kernels,
                       const strew_problem *problem) {
  const strew_reduction *reduction = problem->reduction;
  const strew_type *type = strew_known_type(problem->dtype);
  strew_accumulator accumulator =
      problem->weights ? type->accumulator : strew_accumulator_of(reduction, problem->dtype);
  *method = (strew_method){.combine = reduction->combine, .accumulator_bytes = type->bytes};
  if (!strew_is_plain(problem)) {
    init_tallies(method, kernels, problem);
    return;
  }
  method->needs_numbers = problem->positions != NULL;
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
