/* Plans: groups that outlive the call that found them. */
#ifndef STREW_CUDA_PLAN_H
#define STREW_CUDA_PLAN_H

#include "cuda/groups.h"

namespace strew {

void plan_index(Call &call, const strew_term &term, strew_plan &plan);
void plan_offsets(Call &call, const strew_view &offsets, strew_plan &plan);
void free_plan(strew_plan &plan);

const Groups &groups_of(const strew_plan &plan);

} // namespace strew

#endif
