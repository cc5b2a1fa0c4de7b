/* Plans on the CPU: the work on an index that does not depend on the data, done once. */
#ifndef STREW_CPU_GROUP_PLAN_H
#define STREW_CPU_GROUP_PLAN_H

#include "cpu/exec/job.h"
#include "cpu/group/sort.h"

/* A plan from offsets has only those, and no keys. A plan of an index has its keys, and either
 * offsets, if the keys are in order already, or else the result of sorting them. */
typedef struct strew_cpu_plan {
  strew_sorted sorted; /* Its entries may be NULL. */
  int64_t *offsets;    /* Group k has positions offsets[k] to offsets[k + 1]. It may be NULL. */
  int64_t bytes;       /* This is the size of the block that starts here. */
} strew_cpu_plan;

/* The plan whose positions are the job's updates, or NULL. */
const strew_cpu_plan *strew_plan_of(const strew_job *job);

/* Writes the keys of positions [first, first + count), and up to STREW_LIST_SLACK more. The search
 * starts from group `key`, and the group of the last position is returned. */
int64_t strew_expand_offsets(const int64_t *offsets, int64_t key, int64_t first, int64_t count,
                             int64_t *keys);

/* The group that holds a position, or `size` for the end. */
int64_t strew_group_at(const int64_t *offsets, int64_t size, int64_t position);

/* Makes the term of a plan that has no keys an ordinary one, with its keys in scratch memory. */
strew_status strew_list_plan(const strew_executor *executor, strew_term *term);

strew_status strew_cpu_plan_index(const strew_env *env, const strew_term *term, strew_plan *plan);
strew_status strew_cpu_plan_offsets(const strew_env *env, const strew_view *offsets,
                                    strew_plan *plan);
void strew_cpu_free_plan(strew_plan *plan);

#endif
