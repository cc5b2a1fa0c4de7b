/* Plans: groups that outlive the call that found them. */
#ifndef STREW_CUDA_GROUP_PLAN_H
#define STREW_CUDA_GROUP_PLAN_H

#include "cuda/group/groups.h"

namespace strew {

void plan_index(Device &device, const strew_term &term, strew_plan &plan);
void plan_offsets(Device &device, const strew_view &offsets, strew_plan &plan);
void free_plan(strew_plan &plan);

/* A plan that deferred its check did not wait until it was built, so each use must call this. */
void follow_plan(const Device &device, const strew_plan &plan);

const Groups &groups_of(const strew_plan &plan);

} // namespace strew

#endif
