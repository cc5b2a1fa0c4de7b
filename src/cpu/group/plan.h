/* Plans on the CPU: the work on an index that does not depend on the data, done once. */
#ifndef STREW_CPU_GROUP_PLAN_H
#define STREW_CPU_GROUP_PLAN_H

#include "cpu/exec/job.h"
#include "cpu/group/sort.h"

/* A plan from offsets has only those, and no keys. A plan of an index has its keys, and either
 * offsets, if the keys are in order already, or else the result of sorting them. */
typedef struct strew_cpu_plan {
  strew_sorted sorted; /* Its entries may be NULL. */
  int64_t bytes;       /* This is the size of the block that starts here. */
} strew_cpu_plan;

/* The plan whose positions are the job's updates, or NULL. */
const strew_plan *strew_plan_of(const strew_job *job);

/* Makes the term of a plan that has no keys an ordinary one, with its keys in scratch memory. */
strew_status strew_list_plan(const strew_executor *executor, strew_term *term);

strew_status strew_cpu_plan_index(const strew_env *env, const strew_term *term, strew_plan *plan);
strew_status strew_cpu_plan_offsets(const strew_env *env, const strew_view *offsets,
                                    strew_plan *plan);
void strew_cpu_free_plan(strew_plan *plan);

#endif
