/* Plans on the CPU: the work on an index that does not depend on the data, done once. */
#ifndef STREW_CPU_PLAN_H
#define STREW_CPU_PLAN_H

#include "cpu/sink.h"
#include "cpu/sort.h"

typedef struct strew_cpu_plan {
  strew_sorted sorted;
  /* The updates again, dealt in order among threads that own ranges of keys. Owner i has the keys
   * from bounds[i] and the entries from starts[i], which are a bin's with positions for places. */
  int64_t owners; /* 0 if there are no such lists */
  int64_t *bounds, *starts;
  uint64_t *entries;
  int64_t bytes; /* of the block that this starts */
} strew_cpu_plan;

/* The plan that the job's index is, or NULL. */
static inline const strew_cpu_plan *strew_plan_of(const strew_job *job) {
  const strew_plan *plan = job->problem->term_count == 1 ? job->problem->terms[0].plan : NULL;
  return plan ? plan->grouping : NULL;
}

/* Whether that plan has lists for about the job's threads. */
static inline bool strew_has_owner_lists(const strew_job *job) {
  const strew_cpu_plan *plan = strew_plan_of(job);
  return plan && plan->owners >= job->crew.threads && plan->owners < 2 * job->crew.threads;
}

/* Applies the updates of one owner's list. */
void strew_plan_feed(const strew_job *job, const strew_place *batch, int64_t owner,
                     strew_sink *sink);

strew_status strew_cpu_plan_index(const strew_env *site, const strew_term *term, strew_plan *plan);
strew_status strew_cpu_plan_offsets(const strew_env *site, const strew_view *offsets,
                                    strew_plan *plan);
void strew_cpu_free_plan(strew_plan *plan);

#endif
