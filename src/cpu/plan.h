/* Plans on the CPU: the work on an index that does not depend on the data, done once. */
#ifndef STREW_CPU_PLAN_H
#define STREW_CPU_PLAN_H

#include "cpu/bins.h"
#include "cpu/sort.h"

typedef struct strew_cpu_plan {
  strew_sorted sorted;
  int64_t bytes; /* of the block that this starts */
} strew_cpu_plan;

/* The plan that the job's index is, or NULL. */
static inline const strew_cpu_plan *strew_plan_of(const strew_job *job) {
  const strew_plan *plan = job->problem->term_count == 1 ? job->problem->terms[0].plan : NULL;
  return plan ? plan->grouping : NULL;
}

strew_status strew_cpu_plan_index(strew_site *site, const strew_term *term, strew_plan *plan);
strew_status strew_cpu_plan_offsets(strew_site *site, const strew_view *offsets, strew_plan *plan);
void strew_cpu_free_plan(strew_plan *plan);

#endif
